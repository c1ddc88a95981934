import { setTimeout } from "node:timers/promises";
import type { JobClient, LogLine, LogsOptions } from "../../client/index.ts";
import { START_DROPPED } from "../../client/log-events.ts";
import { requireIndices } from "../../client/operate/log-indices.ts";
import { reconcile } from "../../client/records.ts";
import { type IndexOptions, indicesOf } from "../arguments/indices.ts";
import type { JobOptions } from "../arguments/options.ts";
import { type Project, requireStateFolder } from "../jobs/project.ts";
import { withRuns } from "../jobs/stored-runs.ts";
import { formatFields, stepLabel, useLabel } from "../output/format.ts";
import { note, oneLine, paintResult, printable, printData, printResult } from "../output/terminal.ts";

/** The options of `stepline logs`. */
export interface LogsCommandOptions extends JobOptions, IndexOptions {
  readonly follow?: boolean;
  readonly json?: boolean;
}

const LOCAL = { pollMs: 500, pollsAfterEnd: 0 };
// Lines reach CloudWatch Logs some seconds after they are written.
const DEPLOYED = { pollMs: 2000, pollsAfterEnd: 5 };
const LEVEL_WIDTH = 5;

function lineText({ time, level, message, stage = "", step, item, attempt = 1, event, fields }: LogLine): string {
  const color = { WARN: paintResult.yellow, ERROR: paintResult.red }[level] ?? paintResult.dim;
  const label = stepLabel(step ? useLabel(step) : stage, item) + (attempt > 1 ? ` (attempt ${attempt})` : "");
  // The message of a failure has its error already.
  const rest = event === "failed" ? String(fields.stack ?? "") : ` ${formatFields(fields)}`;
  const text = printable(message + rest)
    .trim()
    .replaceAll("\n", "\n    ");
  return `${paintResult.dim(time.toISOString())} ${color(oneLine(level).padEnd(LEVEL_WIDTH))} ${label && `${label}: `}${text}`;
}

/** Prints a run's lines, each once, however often it is asked. */
class Printer {
  count = 0;
  readonly #runId: string;
  readonly #options: LogsOptions;
  readonly #json: boolean | undefined;
  #after: string | undefined;

  constructor(runId: string, options: LogsOptions, json: boolean | undefined) {
    this.#runId = runId;
    this.#options = options;
    this.#json = json;
  }

  async printNew(client: JobClient): Promise<void> {
    for (let more = true; more; ) {
      const page = await client.logLines(this.#runId, { ...this.#options, after: this.#after });
      [this.#after, more] = [page.next, page.more];
      if (page.startIsDropped) note(START_DROPPED);
      const { lines } = page;
      this.count += lines.length;
      if (lines.length === 0) continue;
      if (this.#json) printData(lines.map((line) => JSON.stringify(line)).join("\n"));
      else printResult(lines.map(lineText).join("\n"));
    }
  }

  /** Prints what is new, and says whether the run was still going on before that. */
  async poll(client: JobClient): Promise<boolean> {
    const record = await client.target.runs.get(this.#runId);
    const isRunning = record !== undefined && (await reconcile(client.target, record)).status === "RUNNING";
    await this.printNew(client);
    return isRunning;
  }
}

async function follow(poll: () => Promise<boolean>, { pollMs, pollsAfterEnd }: typeof LOCAL): Promise<void> {
  if (!(await poll())) return;
  for (let late = 0; late <= pollsAfterEnd; ) {
    await setTimeout(pollMs);
    late = (await poll()) ? 0 : late + 1;
  }
}

/** Prints what a run has logged, and with `--follow` what it logs until it ends. */
export async function printLogs(
  project: Project,
  runId: string,
  step: string | undefined,
  options: LogsCommandOptions,
): Promise<void> {
  const { json, stack, item, round } = options;
  const filter = step === undefined ? { item, round } : { step, item: indicesOf(project.job, step, options) };
  requireStateFolder(project, runId);
  const printer = new Printer(runId, filter, json);
  if (!options.follow) await withRuns(project, (client) => printer.printNew(client));
  else if (stack !== undefined) await withRuns(project, (client) => follow(() => printer.poll(client), DEPLOYED));
  // The command that runs the job cannot end while another is connected to its cloud.
  else await follow(() => withRuns(project, (client) => printer.poll(client)), LOCAL);
  if (printer.count > 0) return;
  // Only now, since a run may yet come to an index that is followed, and an earlier execution may have had more.
  if (item || round) await withRuns(project, ({ target }) => requireIndices(target, runId, filter));
  const why = stack === undefined ? "" : " The log group may have dropped them.";
  note(`No such lines were found.${why}`);
}
