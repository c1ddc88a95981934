/** Gives `file:line:column` in the user's source for a position in generated code. All count from 1. */
export type FindOrigin = (line: number, column: number) => string | undefined;

const origins = new Map<string, FindOrigin>();
let installed: typeof Error.prepareStackTrace | undefined;

function rewrite(frame: string): string {
  for (const [file, findOrigin] of origins) {
    const start = frame.indexOf(`${file}:`);
    if (start < 0) continue;
    const [, line, column, rest] = /^:(\d+):(\d+)(.*)$/.exec(frame.slice(start + file.length)) ?? [];
    const origin = line && findOrigin(Number(line), Number(column));
    if (origin) return frame.slice(0, start) + origin + rest;
  }
  return frame;
}

/**
 * Makes stack traces show where a generated file's code came from. Nothing is looked up until a stack is read, whereas
 * Node's own source map support parses every map as its file loads.
 */
export function rewriteFrames(file: string, findOrigin: FindOrigin): void {
  origins.set(file, findOrigin);
  const previous = Error.prepareStackTrace;
  if (installed && previous === installed) return;
  installed = (error, frames) => {
    const stack = previous?.(error, frames) ?? [Error.prototype.toString.call(error), ...frames].join("\n    at ");
    return typeof stack === "string" ? stack.replace(/^\s+at .*$/gm, rewrite) : stack;
  };
  Error.prepareStackTrace = installed;
}
