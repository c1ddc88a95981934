import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import envPaths from "env-paths";
import { lock } from "proper-lockfile";
import { run, succeeds } from "./run.ts";

/** The folder of the plugin, its Node scripts and its lock file. */
export const hostFolder: string = fileURLToPath(new URL("host", import.meta.url));

// LocalStack 4.14.0 declares Python 3.10, but its source does not parse on 3.11. The lock file is for this version.
const version = "3.13";

async function install(folder: string, requirements: string): Promise<void> {
  // The variable lets pyenv's shim find a version that is installed but not selected.
  const env = { ...process.env, PYENV_VERSION: version };
  if (!(await succeeds(`python${version}`, ["--version"], { env }))) {
    throw new Error(`LocalStack without Docker needs python${version} on PATH. Install it, or start Docker.`);
  }
  console.error(`Installing LocalStack in ${folder}. This happens once.`);
  await run(`python${version}`, ["-m", "venv", "--clear", folder], { env });
  const flags = ["--no-deps", "--require-hashes", "--no-compile"];
  await run(join(folder, "bin", "python"), ["-m", "pip", "install", ...flags, "-r", requirements]);
}

/** The interpreter of the locked virtual environment, which is installed in the user's cache on first use. */
export async function lockedPython(): Promise<string> {
  const requirements = join(hostFolder, "requirements.txt");
  const digest = createHash("sha256")
    .update(await readFile(requirements))
    .digest("hex");
  const folder = join(envPaths("stepline", { suffix: "" }).cache, `localstack-${digest.slice(0, 12)}`);
  const python = join(folder, "bin", "python");
  const finished = join(folder, "installed");
  await mkdir(folder, { recursive: true });
  const release = await lock(folder, { stale: 60_000, retries: { retries: 900, factor: 1 } });
  try {
    if (!existsSync(finished) || !existsSync(python)) {
      await install(folder, requirements);
      await writeFile(finished, "");
    }
  } finally {
    await release();
  }
  return python;
}
