import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { EventBridgeClient } from "@aws-sdk/client-eventbridge";
import type { S3Client } from "@aws-sdk/client-s3";
import type { SFNClient } from "@aws-sdk/client-sfn";

/** The AWS clients that stepline uses. All but DynamoDB's load on first use, since most invocations need only that. */
export interface AwsClients {
  readonly dynamodb: DynamoDBClient;
  readonly s3: () => Promise<S3Client>;
  readonly sfn: () => Promise<SFNClient>;
  readonly events: () => Promise<EventBridgeClient>;
}

/** Where and as whom to call AWS. What is left out comes from the usual AWS variables and files. */
export interface AwsSettings {
  readonly region?: string;
  readonly endpoint?: string;
  /** How often the SDK tries a request. */
  readonly maxAttempts?: number;
  readonly credentials?: NonNullable<ConstructorParameters<typeof DynamoDBClient>[0]>["credentials"];
}

function once<Client>(make: () => Promise<Client>): () => Promise<Client> {
  let client: Promise<Client> | undefined;
  return () => (client ??= make());
}

/**
 * Makes the clients. The SDK sets no timeouts, so without ours a lost response would hang until the Lambda's. A
 * `requestHandler` sends their requests in place of the SDK's own.
 */
export function createClients(
  settings: AwsSettings = {},
  requestHandler?: DynamoDBClient["config"]["requestHandler"],
): AwsClients {
  const emulated = Boolean(settings.endpoint ?? process.env.AWS_ENDPOINT_URL);
  const within = (requestTimeout: number) => ({
    ...settings,
    cacheMiddleware: true,
    requestHandler: requestHandler ?? { connectionTimeout: 5000, requestTimeout, throwOnRequestTimeout: true },
  });
  return {
    dynamodb: new DynamoDBClient(within(10_000)),
    s3: once(async () => new (await import("./sdk/s3.ts")).S3Client({ ...within(60_000), forcePathStyle: emulated })),
    sfn: once(
      async () => new (await import("./sdk/sfn.ts")).SFNClient({ ...within(30_000), disableHostPrefix: emulated }),
    ),
    events: once(async () => new (await import("./sdk/events.ts")).EventBridgeClient(within(10_000))),
  };
}

/** The clients of one of our Lambdas. */
export function lambdaClients(): AwsClients {
  const { env } = process;
  return createClients({
    // A checkpoint that cannot be written means a repeated call, so it is worth some seconds of trying.
    maxAttempts: 9,
    region: env.AWS_REGION,
    endpoint: env.AWS_ENDPOINT_URL,
    credentials: {
      accessKeyId: env.AWS_ACCESS_KEY_ID ?? "",
      secretAccessKey: env.AWS_SECRET_ACCESS_KEY ?? "",
      sessionToken: env.AWS_SESSION_TOKEN,
    },
  });
}
