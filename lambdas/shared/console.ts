import { AsyncLocalStorage } from "node:async_hooks";
import { format, inspect } from "node:util";
import { errorLines, fieldOf, summarize } from "../../lib/pipeline/error-summary.ts";
import { framesOf } from "../../lib/store/failure.ts";
import { type LogScope, writePrinted } from "./log.ts";

const METHODS = ["log", "info", "debug", "warn", "error", "trace"] as const;
const LEVELS = { log: "INFO", info: "INFO", debug: "DEBUG", warn: "WARN", error: "ERROR", trace: undefined };
const scopes = new AsyncLocalStorage<LogScope>();
const guarded = new WeakSet<object>();

function printed(this: Error): string {
  const [first, ...causes] = errorLines(summarize(this));
  return [first + framesOf(String(fieldOf(this, "stack"))), ...causes].join("\n");
}

/** Only for one call, so that `inspect` gives the user's own code what it always does. */
function withErrorsSummarized(print: () => void): void {
  const before = Object.getOwnPropertyDescriptor(Error.prototype, inspect.custom);
  Reflect.defineProperty(Error.prototype, inspect.custom, { value: printed, configurable: true });
  try {
    print();
  } finally {
    if (before) Reflect.defineProperty(Error.prototype, inspect.custom, before);
    else Reflect.deleteProperty(Error.prototype, inspect.custom);
  }
}

/** Makes a call whose console lines say who they are about, as those of its `log` do. */
export function printingAs<Result>(scope: LogScope, call: () => Result): Result {
  return scopes.run(scope, call);
}

/** The console prints all the fields of an error, at any depth. This leaves it the summary and the stack. */
export function guardConsole(): void {
  for (const method of METHODS) {
    // A process may make many handlers.
    if (guarded.has(console[method])) continue;
    const print = console[method].bind(console);
    console[method] = (...values: unknown[]): void =>
      withErrorsSummarized(() => {
        const [scope, level] = [scopes.getStore(), LEVELS[method]];
        if (scope && level) writePrinted(scope, level, format(...values));
        else print(...values);
      });
    guarded.add(console[method]);
  }
}
