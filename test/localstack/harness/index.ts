export { type CdkOptions, cdkDeploy, cdkDestroy, type StackOutputs } from "./cdk.ts";
export { type ClientConfig, clientConfig, endpoint, environment } from "./environment.ts";
