// Config that may hold CDK tokens, whose values only CloudFormation will know.
import { Fn, Lazy, SecretValue, Stack, Token, Tokenization } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { UsageError } from "../pipeline/errors.ts";
import { formatPath } from "../pipeline/validate.ts";
import { configJsonOf } from "../store/config.ts";

type Path = readonly PropertyKey[];

const SECRET_REFERENCE = /\{\{resolve:(secretsmanager|ssm-secure):/;

function entriesOf(value: object): [PropertyKey, unknown][] {
  const isList = Array.isArray(value) || value instanceof Map || value instanceof Set;
  return isList ? [...[...value].entries()] : Object.entries(value);
}

function tokensIn(value: unknown, path: Path = [], seen = new Set<object>()): [Path, unknown][] {
  if (Token.isUnresolved(value)) return [[path, value]];
  if (typeof value !== "object" || value === null || seen.has(value)) return [];
  // The encoder refuses any other object, and a construct would lead to the whole app.
  if (!["Object", "Array", "Map", "Set", undefined].includes(value.constructor?.name)) return [];
  const inner = new Set(seen).add(value);
  return entriesOf(value).flatMap(([key, field]) => tokensIn(field, [...path, key], inner));
}

function secretRefusal(path: Path): string {
  return (
    `Config ${formatPath(path)} is a secret, and config can be read in the state machine and its history. ` +
    "Put the secret's ARN in config, grant the stage access, and read it there."
  );
}

function refuseSecrets(scope: Construct, config: unknown): void {
  const tokens = tokensIn(config);
  for (const [path, token] of tokens) {
    const parts = typeof token === "string" ? Tokenization.reverseString(token).tokens : [token];
    if (parts.some(SecretValue.isSecretValue)) throw new UsageError(secretRefusal(path));
  }
  // An unwrapped secret shows only when it is resolved, which must wait until the app is complete.
  const isSecret = (token: unknown): boolean => SECRET_REFERENCE.test(JSON.stringify(Stack.of(scope).resolve(token)));
  scope.node.addValidation({
    validate: () => tokens.filter(([, token]) => isSecret(token)).map(([path]) => secretRefusal(path)),
  });
}

/** The config for `ifConfig` tests to read: a copy in which reading a token throws. */
export function configForPlanning(config: unknown, path: Path = []): unknown {
  if (tokensIn(config).length === 0) return config;
  if (Token.isUnresolved(config) || config instanceof Map || config instanceof Set) {
    throw new UsageError(
      `An ifConfig test reads config ${formatPath(path)}, which holds a CDK token and has no value until the deploy. ` +
        "Test a plain value, or choose at run time with .if().",
    );
  }
  const copy = Array.isArray(config) ? [] : {};
  for (const [key, field] of entriesOf(config as object)) {
    Object.defineProperty(copy, key, { enumerable: true, get: () => configForPlanning(field, [...path, key]) });
  }
  return copy;
}

/** The CDK's own `toJsonString` needs a custom resource for a list token. */
function listText(list: string[]): string {
  return Lazy.uncachedString({
    produce: (context) => {
      const resolved = context.resolve(list);
      return Array.isArray(resolved) ? Stack.of(context.scope).toJsonString(resolved) : `["${Fn.join('","', list)}"]`;
    },
  });
}

function jsonText(stack: Stack, json: unknown): string {
  if (Token.isUnresolved(json)) return Array.isArray(json) ? listText(json) : stack.toJsonString(json);
  if (typeof json !== "object" || json === null) return JSON.stringify(json);
  if (Array.isArray(json)) return `[${json.map((item) => jsonText(stack, item)).join()}]`;
  const fields = Object.entries(json).map(([key, field]) => `${jsonText(stack, key)}:${jsonText(stack, field)}`);
  return `{${fields.join()}}`;
}

/** Config as the JSON text in the definition, with a token for each part that the deploy fills in. */
export function configJsonFor(scope: Construct, config: unknown): string {
  refuseSecrets(scope, config);
  if (Token.isUnresolved(config)) throw new UsageError("Config cannot be one token. Put the token in an object.");
  return jsonText(Stack.of(scope), JSON.parse(configJsonOf(config)));
}
