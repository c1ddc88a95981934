import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ANCHORS_VARIABLE, JOB_FILE, POSITIONS_FILE } from "./layout.ts";
import { originsIn } from "./positions.ts";
import { type FindOrigin, rewriteFrames } from "./stack-traces.ts";

/** Makes stack traces show the user's files and lines for the function in `directory`. */
export function traceUserCode(directory: string): void {
  const anchors = process.env[ANCHORS_VARIABLE];
  let findOrigin: FindOrigin | undefined;
  rewriteFrames(join(directory, JOB_FILE), (line, column) => {
    findOrigin ??= originsIn(JSON.parse(readFileSync(join(directory, POSITIONS_FILE), "utf8")), anchors);
    return findOrigin(line, column);
  });
}
