import { mkdir, mkdtemp, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Level } from "level";

/** How to reach the process that holds a state folder. */
export interface Address {
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly pid: number;
}

const ADDRESS_FILE = "endpoint.json";

// A failed attempt on a lock that this same process holds would make the operating system release it. The set is
// global because a process may load more than one copy of this module.
const HELD = Symbol.for("stepline.heldStateFolders");
const globals = globalThis as { [HELD]?: Set<string> };

/** A state folder that this process holds. LevelDB's file lock does the holding, so it ends with the process. */
export class StateFolder {
  readonly path: string;
  readonly isTemporary: boolean;
  /** Records of executions, as JSON text by ARN. */
  readonly executions: Level;

  private constructor(path: string, isTemporary: boolean, executions: Level) {
    this.path = path;
    this.isTemporary = isTemporary;
    this.executions = executions;
  }

  /** Takes the folder, or a new temporary one. Gives undefined if another cloud holds it. */
  static async take(stateDir: string | undefined): Promise<StateFolder | undefined> {
    const { Level } = await import("level");
    if (stateDir !== undefined) await mkdir(stateDir, { recursive: true, mode: 0o700 });
    const path = await (stateDir === undefined ? mkdtemp(join(tmpdir(), "stepline-")) : realpath(stateDir));
    globals[HELD] ??= new Set();
    if (globals[HELD].has(path)) return undefined;
    globals[HELD].add(path);
    const executions = new Level(join(path, "executions"));
    try {
      await executions.open();
    } catch (error) {
      globals[HELD].delete(path);
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      if (cause.code === "LEVEL_LOCKED") return undefined;
      throw new Error(`Cannot open the state folder ${path}: ${cause.message}`, { cause });
    }
    return new StateFolder(path, stateDir === undefined, executions);
  }

  /** Tells other processes of this user where the endpoint is. */
  async publish(address: Address): Promise<void> {
    const partial = join(this.path, `${ADDRESS_FILE}.new`);
    await writeFile(partial, JSON.stringify(address), { mode: 0o600 });
    await rename(partial, join(this.path, ADDRESS_FILE));
  }

  async unpublish(): Promise<void> {
    await rm(join(this.path, ADDRESS_FILE), { force: true });
  }

  async release(): Promise<void> {
    await this.executions.close();
    globals[HELD]?.delete(this.path);
    if (this.isTemporary) await rm(this.path, { recursive: true, force: true });
  }
}

/** The address that the folder's holder published, unless that process has gone. */
export async function publishedAddress(stateDir: string): Promise<Address | undefined> {
  try {
    const address: Address = JSON.parse(await readFile(join(stateDir, ADDRESS_FILE), "utf8"));
    process.kill(address.pid, 0);
    return address;
  } catch {
    return undefined;
  }
}
