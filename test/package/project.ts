import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { packageRoot } from "../../lib/bundle/paths.ts";

/** Outside the checkout, so that nothing resolves from its node_modules. */
export const SCRATCH = realpathSync(mkdtempSync(join(tmpdir(), "stepline package ")));

// `cdk synth` asks AWS whose account this is, and goes on when it is refused.
const aws = createServer((_, response) => response.writeHead(403).end()).listen(0, "127.0.0.1");
await once(aws, "listening");

afterAll(() => {
  aws.close();
  rmSync(SCRATCH, { recursive: true, force: true });
});

const env = {
  ...process.env,
  AWS_ENDPOINT_URL: `http://127.0.0.1:${(aws.address() as AddressInfo).port}`,
  NO_COLOR: "1",
  NODE_PATH: "",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

/** Runs a program and gives its stdout. A failure throws, with all that it printed. */
export async function run(cwd: string, program: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** Runs a command that is installed in a folder, and never fetches one. */
export function npx(cwd: string, ...args: string[]) {
  return run(cwd, "npm", "exec", "--no", "--", ...args);
}

/** Packs the working tree, and gives the tarball and the files in it. */
export async function pack() {
  const flags = ["--json", "--foreground-scripts=false", "--pack-destination", SCRATCH];
  const [{ filename, files }] = JSON.parse(await run(packageRoot, "npm", "pack", ...flags));
  return { tarball: join(SCRATCH, filename), files: (files as { path: string }[]).map(({ path }) => path) };
}
