// A user's `log.info("order", { event: "finished" })` is not ours, so the message must fit too.
const MESSAGES = {
  started: /^Started$/,
  finished: /^(Finished|Answered)$/,
  replayed: /^Took the stored result$/,
  failed: /^.+: /s,
  retrying: /^Trying again /,
  waiting: /^Waiting for limit /,
  list: /^\d+ items$/,
  items: /^Items finished$/,
  rounds: /^\d+ rounds$/,
  undone: /^(Undone|Released)$/,
  dropped: /^Dropped /,
} as const;

/** What the runtime itself logs, as the `event` of a line. The CLI's progress follows these. */
export type RuntimeEvent = keyof typeof MESSAGES;

/** Whether a log line is one of the runtime's own. */
export function isRuntimeEvent(event: unknown, message: unknown): event is RuntimeEvent {
  return Object.entries(MESSAGES).some(([name, form]) => name === event && form.test(String(message)));
}

/** What a stage prints as JSON keeps its own fields, so any part may hold anything. */
interface LineParts extends Readonly<Record<"job" | "run" | "level" | "message" | "attempt", unknown>> {
  readonly isMetric: boolean;
  readonly subject: Readonly<Record<"stage" | "stepId" | "item" | "itemId", unknown>>;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** The parts of a parsed log line that the runtime writes, and as `fields` the rest, which readers are shown. */
export function splitLine(line: Record<string, unknown>): LineParts {
  const { job, run, level, message, _aws, stage, steplineStep, item, steplineItem, attempt, ...fields } = line;
  const subject = { stage, stepId: steplineStep, item, itemId: steplineItem };
  return { job, run, level, message, isMetric: Boolean(_aws), subject, attempt, fields };
}

/** The stream in which the embedded cloud names the runs whose oldest lines it has dropped. */
export const DROPPED_STREAM = "stepline-dropped";

/** What a reader of such a run's log is told. */
export const START_DROPPED =
  "The start of this run's log is gone. A state folder keeps up to 64 MiB of the newest lines.";
