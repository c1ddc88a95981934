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

/** Makes the clients. The SDK sets no timeouts, so without ours a lost response would hang until the Lambda's. */
export function createClients(settings: AwsSettings = {}): AwsClients {
  const emulated = Boolean(settings.endpoint ?? process.env.AWS_ENDPOINT_URL);
  const within = (requestTimeout: number) => ({
    ...settings,
    cacheMiddleware: true,
    requestHandler: { connectionTimeout: 5000, requestTimeout, throwOnRequestTimeout: true },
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

/** What a worker of the embedded cloud offers. No answer means that the request must go over HTTP. */
type AskTable = (operation: string, body: string) => Promise<{ status: number; body: string } | undefined>;

/** Asks the embedded cloud's table by message. Signing and HTTP would take most of a local invocation's time. */
function askByMessage({ middlewareStack }: DynamoDBClient, ask: AskTable): void {
  middlewareStack.add(
    (next, { commandName = "" }) =>
      async (args) => {
        const answer = await ask(commandName.replace(/Command$/, ""), JSON.stringify(args.input));
        if (!answer) return next(args);
        const output = { ...JSON.parse(answer.body), $metadata: { httpStatusCode: answer.status } };
        if (answer.status < 400) return { output, response: undefined };
        throw Object.assign(new Error(output.message), { name: output.__type, $metadata: output.$metadata });
      },
    { step: "initialize", priority: "high" },
  );
}

/** The clients of one of our Lambdas. On the embedded cloud only these are redirected, never the user's own. */
export function lambdaClients(): AwsClients {
  const { env } = process;
  if (env.STEPLINE_ENDPOINT) {
    const credentials = { accessKeyId: env.STEPLINE_ACCESS_KEY_ID ?? "", secretAccessKey: "local" };
    const clients = createClients({ region: "us-east-1", endpoint: env.STEPLINE_ENDPOINT, credentials });
    const ask: AskTable | undefined = Reflect.get(globalThis, Symbol.for("stepline.askTable"));
    if (ask) askByMessage(clients.dynamodb, ask);
    return clients;
  }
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
