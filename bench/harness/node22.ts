import { existsSync } from "node:fs";
import { join } from "node:path";
import envPaths from "env-paths";
import { output } from "./measure.ts";

/** A Node that the durable functions SDK supports: `BENCH_NODE`, this one if it will do, or conda-forge's. */
export async function node22(): Promise<string> {
  if (process.env.BENCH_NODE) return process.env.BENCH_NODE;
  if (Number.parseInt(process.versions.node, 10) >= 22) return process.execPath;
  const prefix = join(envPaths("stepline", { suffix: "" }).cache, "node-22");
  const node = join(prefix, "bin/node");
  if (existsSync(node)) return node;
  const place = { cwd: ".", env: process.env };
  await output(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs=22"], place).catch(
    (cause) => {
      throw new Error("The durable functions SDK needs Node 22. Set BENCH_NODE to one, or install micromamba.", {
        cause,
      });
    },
  );
  return node;
}
