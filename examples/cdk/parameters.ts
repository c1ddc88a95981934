import { CfnParameter } from "aws-cdk-lib";
import { type ISecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";

/** Text that is given at deploy time, as `--parameters ID=VALUE`. */
export function parameter(scope: Construct, id: string, description: string): string {
  return new CfnParameter(scope, id, { description }).valueAsString;
}

/** A secret that exists already, whose ARN is the parameter `<id>Arn`. */
export function existingSecret(scope: Construct, id: string, content: string): ISecret {
  const arn = new CfnParameter(scope, `${id}Arn`, { description: `The ARN of a secret with ${content}`, noEcho: true });
  return Secret.fromSecretCompleteArn(scope, id, arn.valueAsString);
}
