// Each `stepline ui` says in the state folder which interrupted runs it will resume, so that every process sees them alike.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { publishFile, readJson } from "../../bundle/files.ts";
import type { RunRecord } from "../../store/runs.ts";

/** The executions of some work that is to be given again. */
export interface Hold {
  /** The run that the work is about. @default any */
  readonly runId?: string;
  readonly executionArns: readonly string[];
}

const folderIn = (stateDir: string): string => join(stateDir, "held");

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Says what this process holds, in place of what it said before. */
export function publishHolds(stateDir: string, holds: readonly Hold[]): void {
  const file = join(folderIn(stateDir), `${process.pid}.json`);
  if (holds.length > 0) publishFile(file, JSON.stringify(holds), 0o600);
  else rmSync(file, { force: true });
}

/** Makes the `willResume` of a connection to a state folder. */
export function heldIn(stateDir: string): (record: RunRecord) => boolean {
  const folder = folderIn(stateDir);
  return ({ runId, owner }) =>
    (existsSync(folder) ? readdirSync(folder) : [])
      .filter((name) => /^\d+\.json$/.test(name) && isAlive(Number.parseInt(name, 10)))
      .flatMap((name) => readJson<Hold[]>(join(folder, name)) ?? [])
      .some((hold) => (hold.runId ?? runId) === runId && hold.executionArns.includes(owner.arn));
}
