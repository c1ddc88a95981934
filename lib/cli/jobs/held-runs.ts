// Each `stepline ui` says in the state folder which interrupted runs it will resume, so that every process sees them alike.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { publishFile, readJson } from "../../bundle/files.ts";
import type { Connection } from "../../client/deployment.ts";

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

function holdsIn(folder: string): Hold[] {
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => /^\d+\.json$/.test(name) && isAlive(Number.parseInt(name, 10)))
    .flatMap((name) => readJson<Hold[]>(join(folder, name)) ?? []);
}

/** What a connection to a state folder knows of its held runs. */
export function heldIn(stateDir: string): Pick<Connection, "willResume" | "mayResumeAny"> {
  const folder = folderIn(stateDir);
  return {
    willResume: ({ runId, owner }) =>
      holdsIn(folder).some((hold) => (hold.runId ?? runId) === runId && hold.executionArns.includes(owner.arn)),
    mayResumeAny: () => holdsIn(folder).length > 0,
  };
}
