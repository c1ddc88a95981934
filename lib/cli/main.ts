// Commands import what is slow to load inside their actions, so that `--help` answers at once.

import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { buildInChildProcesses } from "../bundle/load-esbuild.ts";
import { asl } from "./commands/asl.ts";
import { backfill } from "./commands/backfill.ts";
import { catchUp } from "./commands/catch-up.ts";
import { get } from "./commands/get.ts";
import { graph } from "./commands/graph.ts";
import { init } from "./commands/init.ts";
import { invoke } from "./commands/invoke.ts";
import { logs } from "./commands/logs.ts";
import { plan } from "./commands/plan.ts";
import { reply } from "./commands/reply.ts";
import { repair, resume } from "./commands/resume.ts";
import { run } from "./commands/run.ts";
import { runs } from "./commands/runs.ts";
import { show } from "./commands/show.ts";
import { signal } from "./commands/signal.ts";
import { stages } from "./commands/stages.ts";
import { status } from "./commands/status.ts";
import { stop } from "./commands/stop.ts";
import { ui } from "./commands/ui.ts";
import { EXIT, exit, reportError } from "./exit.ts";
import { note, printable, printResult, reserveStdout } from "./output/terminal.ts";

const COMMANDS = [
  run,
  resume,
  repair,
  status,
  runs,
  show,
  get,
  logs,
  invoke,
  plan,
  stop,
  reply,
  signal,
  catchUp,
  backfill,
  ui,
  stages,
  graph,
  asl,
  init,
];

function createProgram(): Command {
  const program = new Command("stepline")
    .description("Runs and operates typed pipelines, on an embedded Step Functions or on a deployed stack.")
    .version(createRequire(import.meta.url)("stepline/package.json").version)
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({
      writeOut: (text) => printResult(text.trimEnd()),
      writeErr: (text) => note(printable(text.trimEnd())),
    })
    .addHelpText("after", "\nExit codes: 0 succeeded, 1 the run failed, 2 bad usage or input.")
    .exitOverride();
  for (const addCommand of COMMANDS) addCommand(program);
  return program;
}

async function fail(error: unknown): Promise<never> {
  if (error instanceof CommanderError) return exit(error.exitCode === 0 ? EXIT.succeeded : EXIT.badUsage);
  return exit(reportError(error));
}

/** Runs the command line, and ends the process even if the user's module has left a timer or a connection open. */
export async function main(args: readonly string[]): Promise<never> {
  // The warning is about this machine's Node, which a deployed job does not run on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  buildInChildProcesses();
  reserveStdout();
  process.on("uncaughtException", fail);
  return createProgram()
    .parseAsync(args, { from: "user" })
    .then(() => exit(Number(process.exitCode ?? EXIT.succeeded)), fail);
}
