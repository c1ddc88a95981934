import { fileURLToPath } from "node:url";

/** Where the user called one of our functions. Kept unformatted, because formatting a stack loads source maps. */
export type CallSite = Error;

/** A position in a source file; lines and columns count from 1. */
export interface SourceLocation {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

// The message, `callSite` itself and our public function come before the user's frame.
const USER_FRAME = 3;

/** Call this directly from the public function whose caller should be remembered. */
export function callSite(): CallSite {
  return new Error();
}

/** The position that one line of a V8 stack trace names. */
function parseFrame(frame: string): SourceLocation | undefined {
  const [, path, line, column] = /^\s*at (?:async )?(?:[^(/\\]* \()?(.+):(\d+):(\d+)\)?$/.exec(frame) ?? [];
  if (!path) return undefined;
  return { file: path.startsWith("file:") ? fileURLToPath(path) : path, line: Number(line), column: Number(column) };
}

/** The positions in a stack trace, innermost first. */
export function framesIn(stack: string | undefined): SourceLocation[] {
  return (stack ?? "").split("\n").flatMap((line) => parseFrame(line) ?? []);
}

/** The position of the user's call, then those of the calls that led to it. Native code has none. */
export function callers(site: CallSite): (SourceLocation | undefined)[] {
  return (site.stack ?? "").split("\n").slice(USER_FRAME).map(parseFrame);
}

/** The position of the user's call. */
export function locate(site: CallSite): SourceLocation | undefined {
  return callers(site)[0];
}

/** The position of the user's call, as `file:line:column`. */
export function describeSource(site: CallSite): string {
  const location = locate(site);
  return location ? `${location.file}:${location.line}:${location.column}` : "an unknown place";
}
