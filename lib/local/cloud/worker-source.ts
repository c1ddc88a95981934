/**
 * The runtime inside a Lambda worker. It is text, not a module, so that it starts the same way from source, under a
 * test runner's transforms, and from a bundle of this library.
 */
export const WORKER_SOURCE = `"use strict";
const { parentPort, threadId, workerData } = require("node:worker_threads");
const fs = require("node:fs");
const Module = require("node:module");
const { basename, dirname } = require("node:path");
const { StringDecoder } = require("node:string_decoder");
const { Script } = require("node:vm");
const { file, files, exportName, context, clockOffset } = workerData;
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

const uncached = [];

// A cache remembers its script's name, yet serves every file with that text. So stack traces get the real name later.
function aliasOf(filename, cacheFile) {
  const alias = basename(cacheFile);
  const format = Error.prepareStackTrace;
  Error.prepareStackTrace = (error, frames) => {
    const stack = format?.(error, frames) ?? [Error.prototype.toString.call(error), ...frames].join("\\n    at ");
    return typeof stack === "string" ? stack.replaceAll(alias, () => filename) : stack;
  };
  return alias;
}

function compileWithCache(module, filename, code, cacheFile) {
  let cachedData;
  try {
    cachedData = fs.readFileSync(cacheFile);
  } catch {}
  // The wrapper has a line to itself, so that positions in stack traces are those of the file.
  const wrapped = "(function (exports, require, module, __filename, __dirname) {\\n" + code.replace(/^#!/, "//") + "\\n})";
  const script = new Script(wrapped, { filename: aliasOf(filename, cacheFile), lineOffset: -1, cachedData });
  if (!cachedData || script.cachedDataRejected) uncached.push({ script, cacheFile, isStale: Boolean(cachedData) });
  const { exports } = module;
  script.runInThisContext().call(exports, exports, Module.createRequire(filename), module, filename, dirname(filename));
}

// Made after an invocation, the cache also holds the functions that only an invocation compiles.
function saveCodeCache() {
  for (const { script, cacheFile, isStale } of uncached.splice(0)) {
    if (!isStale && fs.existsSync(cacheFile)) continue;
    const partial = [cacheFile, process.pid, threadId].join(".");
    try {
      fs.mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
      fs.writeFileSync(partial, script.createCachedData());
      fs.renameSync(partial, cacheFile);
    } catch {}
  }
}

// What lib/store/aws.ts looks for. It gives the answer's status and body, or nothing if the request must go over HTTP.
const asked = new Map();
let requests = 0;
globalThis[Symbol.for("stepline.askTable")] = (operation, body) =>
  new Promise((resolve) => {
    asked.set(++requests, resolve);
    parentPort.postMessage({ kind: "request", id: requests, operation, body });
  });

function load() {
  process.setSourceMapsEnabled(true);
  // Compiling the deployed text pins the code, and keeps it CommonJS under any package.json.
  const loadFromDisk = Module._extensions[".js"];
  Module._extensions[".js"] = (module, filename) => {
    const deployed = files[filename];
    if (!deployed) return loadFromDisk(module, filename);
    const code = Buffer.from(deployed.bytes.buffer).toString();
    if (deployed.cacheFile) compileWithCache(module, filename, code, deployed.cacheFile);
    else module._compile(code, filename);
  };
  return require(file)[exportName];
}

function serve(handler) {
  parentPort.on("message", async ({ payload, awsRequestId, deadline, id, answer }) => {
    if (id) return asked.get(id)(answer), asked.delete(id);
    const getRemainingTimeInMillis = () => Math.max(0, deadline - RealDate.now());
    try {
      const result = await handler(JSON.parse(payload), { ...context, awsRequestId, getRemainingTimeInMillis });
      parentPort.postMessage({ kind: "result", text: JSON.stringify(result) ?? "null" });
    } catch (error) {
      report("error", error);
    }
    saveCodeCache();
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
