import { isAbsolute } from "node:path";
import { parseFrame, type SourceLocation } from "../pipeline/source.ts";

/**
 * The frames of a bundled function's stack that are in the user's own code, innermost first. Their files are relative
 * to `projectRoot` of the job's file; all other frames are absolute, or Node's own.
 */
export function userFrames(stack: string): SourceLocation[] {
  const frames = stack.split("\n").flatMap((line) => parseFrame(line) ?? []);
  return frames.filter(({ file }) => !isAbsolute(file) && !/^node:|<anonymous>/.test(file));
}
