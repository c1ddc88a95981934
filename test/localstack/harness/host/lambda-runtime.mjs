// Calls a CommonJS handler and reports its errors in the shape of Lambda's Node runtime.
import { createRequire } from "node:module";
import { join } from "node:path";
import { types } from "node:util";
import { serve } from "./channel.mjs";

const { env } = process;

function failure(thrown, errorType) {
  const error = types.isNativeError(thrown)
    ? { errorType: errorType ?? thrown.name, errorMessage: thrown.message, trace: thrown.stack?.split("\n") ?? [] }
    : { errorType: errorType ?? typeof thrown, errorMessage: String(thrown), trace: [] };
  return { payload: JSON.stringify(error), failed: true };
}

function fatal(thrown, errorType) {
  return { ...failure(thrown, errorType), fatal: true };
}

function load() {
  const dot = env._HANDLER.lastIndexOf(".");
  try {
    const exported = createRequire(import.meta.url)(join(env.LAMBDA_TASK_ROOT, env._HANDLER.slice(0, dot)));
    const handler = exported[env._HANDLER.slice(dot + 1)];
    if (typeof handler === "function") return { handler };
    return { error: fatal(new Error(`${env._HANDLER} is undefined or not exported`), "Runtime.HandlerNotFound") };
  } catch (error) {
    if (error instanceof SyntaxError) return { error: fatal(error, "Runtime.UserCodeSyntaxError") };
    return { error: fatal(error, error?.code === "MODULE_NOT_FOUND" ? "Runtime.ImportModuleError" : undefined) };
  }
}

async function invoke(handler, request) {
  const deadline = Date.now() + Number(env.AWS_LAMBDA_FUNCTION_TIMEOUT) * 1000;
  env._X_AMZN_TRACE_ID = request["trace-id"];
  try {
    const result = await handler(JSON.parse(request.payload || "{}"), {
      awsRequestId: request["invoke-id"],
      invokedFunctionArn: request["invoked-function-arn"],
      functionName: env.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
      logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
      getRemainingTimeInMillis: () => deadline - Date.now(),
    });
    return { payload: JSON.stringify(result) ?? "null", failed: false };
  } catch (error) {
    return failure(error);
  }
}

let crash;
let interrupt;
function onCrash(reply) {
  crash ??= reply;
  interrupt?.(crash);
}
process.on("uncaughtException", (error) => onCrash(fatal(error)));
process.on("unhandledRejection", (reason) => onCrash(fatal(reason, "Runtime.UnhandledPromiseRejection")));

const { handler, error } = load();
if (error) onCrash(error);

await serve((request) => {
  if (request === "init") return {};
  return (
    crash ??
    new Promise((resolve) => {
      interrupt = resolve;
      invoke(handler, request).then(resolve);
    })
  );
});
