import { readJsonArgument } from "../arguments/json-argument.ts";
import { note, oneLine } from "../output/terminal.ts";
import { type Project, requireStep } from "./project.ts";
import { withRuns } from "./stored-runs.ts";

/** Sends a signal. Locally it may come before the first run, and then makes the state folder. */
export async function sendSignal(project: Project, step: string, key: string, input?: string): Promise<void> {
  requireStep(project, step, "waitFor");
  const value = await readJsonArgument("--input", input);
  if (project.options.stack === undefined) await (await import("./local-job.ts")).prepareStateFolder(project);
  const { first } = await withRuns(project, (client) => client.signal(step, key, value));
  const signal = `"${step}" with the key "${key}"`;
  note(oneLine(first ? `Sent ${signal}.` : `A signal ${signal} was sent before, and that one stands.`));
}
