import { ok, strictEqual } from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import type { ShapeFiles } from "../programs/client-calls.ts";
import type { Sample } from "./measure.ts";
import { SCHEDULE } from "./shapes.ts";
import type { Workspace } from "./workspace.ts";

/** Starts a command, and does `then` once its run waits for a reply. Gives the command's exit code. */
async function whileWaiting(workspace: Workspace, args: string[], then: () => Promise<void>): Promise<number> {
  const [file, ...rest] = workspace.cli(...args);
  const child = spawn(file as string, rest, {
    cwd: workspace.cwd,
    env: workspace.env,
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "exit");
  let progress = "";
  const waiting = new Promise((resolve) => {
    child.stderr.on("data", (text) => {
      progress += text;
      if (progress.includes("for a reply")) resolve(true);
    });
  });
  try {
    ok((await Promise.race([waiting, exited])) === true, `The run did not wait for a reply:\n${progress}`);
    await then();
    return (await exited)[0];
  } finally {
    child.kill();
  }
}

/** Times every command that takes a job on one job, each once. */
export async function timeCommands(workspace: Workspace, files: ShapeFiles): Promise<Record<string, Sample>> {
  const { job, waiting } = files;
  const input = ["--input", `@${files.input}`];
  const samples: Record<string, Sample> = {};
  const time = async (name: string, file: string, ...args: string[]): Promise<void> => {
    const { stdout: _, ...sample } = await workspace.timeCli(name.split(" ")[0] as string, file, ...args);
    samples[name] = sample;
  };
  rmSync(workspace.path(".stepline"), { recursive: true, force: true });
  await time("run", job, "--run-id", "first", ...input);
  await time("resume --from", job, "first", "--from", "load");
  await time("runs", job);
  await time("show", job, "first");
  await time("show --json", job, "first", "--json");
  await time("show --html", job, "first", "--html", "report.html");
  await time("catch-up", job, "--now", SCHEDULE.now);
  await time("backfill", job, "--start", SCHEDULE.earlier, "--end", SCHEDULE.earlier);
  for (const command of ["stages", "graph", "asl"]) await time(command, job);
  await time("graph --format svg", job, "--format", "svg");
  const stop = (): Promise<void> => time("stop", waiting, "second");
  strictEqual(await whileWaiting(workspace, ["run", waiting, "--run-id", "second", ...input], stop), 1);
  const reply = (): Promise<void> => time("reply", waiting, "second", "approve", ...input);
  strictEqual(await whileWaiting(workspace, ["resume", waiting, "second"], reply), 0);
  return samples;
}
