const region = "us-east-1";
const credentials = { accessKeyId: "test", secretAccessKey: "test" };

/** What an SDK client needs to reach LocalStack. */
export interface ClientConfig {
  readonly endpoint: string;
  readonly region: string;
  readonly credentials: typeof credentials;
  readonly forcePathStyle: true;
  /** Otherwise StartSyncExecution goes to `sync-127.0.0.1`. */
  readonly disableHostPrefix: true;
}

/** The URL of the LocalStack that this test run uses. */
export function endpoint(): string {
  const url = process.env.LOCALSTACK_ENDPOINT;
  if (!url) throw new Error("LOCALSTACK_ENDPOINT is not set. Run these tests with `npm run test:localstack`.");
  return url;
}

/** The variables that point the CDK, the SDK and the stepline CLI at LocalStack. */
export function environment(url: string = endpoint()): Record<string, string> {
  return {
    LOCALSTACK_ENDPOINT: url,
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
    AWS_EC2_METADATA_DISABLED: "true",
    CDK_DISABLE_CLI_TELEMETRY: "true",
    CDK_DISABLE_VERSION_CHECK: "true",
  };
}

/** Settings for any SDK client: `new SFNClient(clientConfig())`. */
export function clientConfig(): ClientConfig {
  return {
    endpoint: endpoint(),
    region,
    credentials: { ...credentials },
    forcePathStyle: true,
    disableHostPrefix: true,
  };
}

/** This process's variables without its AWS ones: a profile or a service's own endpoint could lead to a real account. */
export function withoutAwsSettings(): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("AWS_")));
}
