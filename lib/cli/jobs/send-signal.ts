import { readJsonArgument } from "../arguments/json-argument.ts";
import type { JobOptions } from "../arguments/options.ts";
import { note, oneLine, printData } from "../output/terminal.ts";
import { type Project, requireStep } from "./project.ts";
import { withRuns } from "./stored-runs.ts";

/** The options of `stepline signal`. */
export interface SignalOptions extends JobOptions {
  readonly input?: string;
  readonly json?: boolean;
}

/** Sends a signal. Locally it may come before the first run, and then makes the state folder. */
export async function sendSignal(
  project: Project,
  step: string,
  key: string,
  { input, json }: SignalOptions,
): Promise<void> {
  requireStep(project, step, "waitFor");
  const value = await readJsonArgument("--input", input);
  if (project.options.stack === undefined) await (await import("./local-job.ts")).prepareStateFolder(project);
  const { first } = await withRuns(project, (client) => client.signal(step, key, value));
  if (json) return printData(JSON.stringify({ step, key, first }));
  const signal = `"${step}" with the key "${key}"`;
  note(oneLine(first ? `Sent ${signal}.` : `A signal ${signal} was sent before, and that one stands.`));
}
