// Keeps V8's compiled form of large scripts and the runtime's parts by their text, so that all functions share it.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import Module, { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";
import { RUNTIME_NAME } from "../../bundle/lambda/layout.ts";

const MIN_CACHED_CHARS = 50_000;

const uncached: { script: Script; cacheFile: string; isStale: boolean }[] = [];

/** Only Node's own loader, which takes no cache, applies a source map comment and serves `import()`. */
function isCacheable(file: string, code: string): boolean {
  const isWorthIt = code.length >= MIN_CACHED_CHARS || basename(file).startsWith(`${RUNTIME_NAME}-`);
  return isWorthIt && !code.includes("//# sourceMappingURL=") && !/\bimport\s*\(/.test(code);
}

/** A cache remembers its script's name, yet serves every file with that text. So stack traces get the real name later. */
function aliasOf(filename: string, cacheFile: string): string {
  const alias = basename(cacheFile);
  const format = Error.prepareStackTrace;
  Error.prepareStackTrace = (error, frames) => {
    const stack = format?.(error, frames) ?? [Error.prototype.toString.call(error), ...frames].join("\n    at ");
    return typeof stack === "string" ? stack.replaceAll(alias, () => filename) : stack;
  };
  return alias;
}

function compile(module: NodeJS.Module, filename: string, code: string, cacheFile: string): unknown {
  let cachedData: Buffer | undefined;
  try {
    cachedData = readFileSync(cacheFile);
  } catch {}
  // The wrapper has a line to itself, so that positions in stack traces are those of the file.
  const wrapped = `(function (exports, require, module, __filename, __dirname) {\n${code.replace(/^#!/, "//")}\n})`;
  const script = new Script(wrapped, { filename: aliasOf(filename, cacheFile), lineOffset: -1, cachedData });
  if (!cachedData || script.cachedDataRejected) uncached.push({ script, cacheFile, isStale: Boolean(cachedData) });
  const { exports } = module;
  return script.runInThisContext().call(exports, exports, createRequire(filename), module, filename, dirname(filename));
}

/** Makes `require` use the cache for the scripts at the top of `directory`. Packages below it load as they always do. */
export function useCodeCache(directory: string, cacheDir: string): void {
  const prototype = Module.prototype as unknown as {
    _compile(code: string, file: string, ...rest: unknown[]): unknown;
  };
  const compilePlainly = prototype._compile;
  prototype._compile = function (this: NodeJS.Module, code, file, ...rest): unknown {
    if (dirname(file) !== directory || !isCacheable(file, code)) return compilePlainly.call(this, code, file, ...rest);
    return compile(this, file, code, join(cacheDir, `${hash("sha256", process.version + process.arch + code)}.v8`));
  };
}

/** Made after an invocation, the cache also holds the functions that only an invocation compiles. */
export function saveCodeCache(): void {
  for (const { script, cacheFile, isStale } of uncached.splice(0)) {
    if (!isStale && existsSync(cacheFile)) continue;
    const partial = `${cacheFile}.${process.pid}`;
    // A cache that cannot be written costs only time.
    try {
      mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
      writeFileSync(partial, script.createCachedData());
      renameSync(partial, cacheFile);
    } catch {}
  }
}
