import { execFileSync } from "node:child_process";
import { chownSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
import type { Database } from "../examples/services/database.ts";

const NOBODY = 65534;

/** Starts a new cluster on loopback, with the PostgreSQL whose `pg_config` is on the path. */
export async function startPostgres(): Promise<Database> {
  const programs = execFileSync("pg_config", ["--bindir"], { encoding: "utf8" }).trim();
  const folder = mkdtempSync(join(tmpdir(), "stepline-postgres-"));
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (program: string, ...args: string[]) =>
    execFileSync(join(programs, program), ["--pgdata=data", ...args], { ...user, cwd: folder });

  const port = await getPort({ host: "127.0.0.1" });
  run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync");
  run("pg_ctl", "start", "--log=log", `--options=-h 127.0.0.1 -p ${port} -k '' -F`);
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    close: async () => {
      run("pg_ctl", "stop", "--mode=immediate");
      rmSync(folder, { recursive: true });
    },
  };
}
