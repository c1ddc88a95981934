import { type Command, InvalidArgumentError } from "commander";
import { configOption, localOptions, plainCommand, stacksOption, stateDirOption } from "../arguments/options.ts";
import type { UiOptions } from "../ui/serve.ts";

const HIGHEST_PORT = 65_535;

function parsePort(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= HIGHEST_PORT) return Number(text);
  throw new InvalidArgumentError(`Give a port, from 1 to ${HIGHEST_PORT}.`);
}

/** Adds `stepline ui`. */
export function ui(program: Command): void {
  const examples = ["job.ts", "", "orders.ts report.ts --stack Prod", "job.ts --stack Prod --write"];
  const command = plainCommand(program, {
    name: "ui",
    summary: "Serve a page for watching and operating jobs",
    examples,
  })
    .argument("[files...]", "the modules that export the jobs (default: those that have run locally)")
    .addOption(stacksOption())
    .option("--write", "let the page start, stop, answer and resume runs in a stack")
    .option("--port <port>", "the port on 127.0.0.1 (default: a free one)", parsePort)
    .option("--json", "print the page's address as JSON");
  for (const option of [stateDirOption(), configOption(), ...localOptions()]) command.addOption(option);
  command.action(async (files: string[], options: UiOptions) =>
    (await import("../ui/serve.ts")).serveUi(files, options),
  );
}
