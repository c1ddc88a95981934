/**
 * The runtime inside a Lambda worker. It is text, not a module, so that it starts the same way from source, under a
 * test runner's transforms, and from a bundle of this library.
 */
export const WORKER_SOURCE = `"use strict";
const { parentPort, workerData } = require("node:worker_threads");
const Module = require("node:module");
const { dirname } = require("node:path");
const { StringDecoder } = require("node:string_decoder");
const { file, code, exportName, context, clockOffset } = workerData;
const RealDate = Date;

// Logs share a port with results, so every line arrives before the result that follows it.
for (const stream of ["stdout", "stderr"]) {
  const decoder = new StringDecoder();
  process[stream].write = (chunk, ...rest) => {
    parentPort.postMessage({ kind: "log", stream, text: decoder.write(chunk) });
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
}

// A proxy shares the real prototype, so every date is still an instance of Date.
if (clockOffset) {
  const now = () => RealDate.now() + clockOffset[0];
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [now()], subclass),
    apply: () => new RealDate(now()).toString(),
    get: (target, key) => (key === "now" ? now : target[key]),
  });
}

function report(kind, error, type) {
  const isError = error instanceof Error;
  parentPort.postMessage({
    kind,
    errorType: type ?? (isError ? String(error.name) : typeof error),
    errorMessage: isError && !type ? String(error.message) : describe(error),
    trace: isError ? String(error.stack).split("\\n") : [],
  });
}

function describe(value) {
  try {
    return String(value);
  } catch {
    return Object.prototype.toString.call(value);
  }
}

function load() {
  process.setSourceMapsEnabled(true);
  // Compiling the text pins the deployed code, and keeps it CommonJS under any package.json.
  const bundle = new Module(file);
  bundle.filename = file;
  bundle.paths = Module._nodeModulePaths(dirname(file));
  bundle._compile(code, file);
  return bundle.exports[exportName];
}

function serve(handler) {
  parentPort.on("message", async ({ payload, awsRequestId, deadline }) => {
    const getRemainingTimeInMillis = () => Math.max(0, deadline - RealDate.now());
    try {
      const result = await handler(JSON.parse(payload), { ...context, awsRequestId, getRemainingTimeInMillis });
      parentPort.postMessage({ kind: "result", text: JSON.stringify(result) ?? "null" });
    } catch (error) {
      report("error", error);
    }
  });
  parentPort.postMessage({ kind: "result", text: "null" });
}

process.on("unhandledRejection", (reason) => report("fatal", reason, "Runtime.UnhandledPromiseRejection"));
process.on("uncaughtException", (error) => report("fatal", error));

try {
  const handler = load();
  if (typeof handler === "function") serve(handler);
  else report("fatal", context.handler + " is undefined or not exported", "Runtime.HandlerNotFound");
} catch (error) {
  const importError = error?.code === "MODULE_NOT_FOUND" ? "Runtime.ImportModuleError" : undefined;
  report("fatal", error, error instanceof SyntaxError ? "Runtime.UserCodeSyntaxError" : importError);
}
`;
