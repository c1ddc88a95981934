import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onExit } from "signal-exit";

/** A temporary folder that goes when `remove` is called or this process ends, whichever is first. */
export function scratchFolder(name: string): { path: string; remove(): void } {
  const path = mkdtempSync(join(tmpdir(), `stepline-${name}-`));
  const remove = (): void => rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  // Last, so that the processes that write there have been ended.
  onExit(remove, { alwaysLast: true });
  return { path, remove };
}
