// A job in this process: its input is checked, and its runs take turns as its `concurrency` says.

import { concurrencyKeyOf } from "./concurrency.ts";
import { namedError } from "./errors.ts";
import type { RunOptions } from "./frame.ts";
import { eitherSignal } from "./frame.ts";
import { pause } from "./leaves.ts";
import { type NotingOptions, UNFINISHED } from "./lingering.ts";
import type { Pipeline } from "./pipeline.ts";
import { UNDOING_FOR, type UndoingOptions } from "./undoing.ts";
import { validate } from "./validate.ts";

/** What an in-process run of a job takes besides its input. */
export interface JobRunOptions<Config = unknown> extends RunOptions {
  /** What the pipeline needs. @default {} */
  readonly config?: Config;
}

type Runnable = Parameters<typeof concurrencyKeyOf>[0] & {
  readonly pipeline: Pipeline<never, unknown, never>;
  readonly input: Parameters<typeof validate>[0];
  readonly timeoutMs: number | undefined;
};

/** The runs with one key, oldest first. The first `limit` of them hold the places. */
type Line = Set<() => void>;

function admit(line: Line, limit: number): void {
  let left = limit;
  for (const go of line) {
    if (left-- === 0) return;
    go();
  }
}

/** The error of a run whose time is up. Its `cause` is the error that a saga was being undone for just then. */
export function timeoutOfJob({ name, timeoutMs }: Pick<Runnable, "name" | "timeoutMs">, cause?: Error): Error {
  const message = `Job "${name}" did not finish within its timeoutMs of ${timeoutMs}.`;
  return namedError("JobTimeout", message, cause && { cause });
}

async function runInTime(
  job: Runnable,
  options: RunOptions,
  run: (options: UndoingOptions) => Promise<unknown>,
): Promise<unknown> {
  if (job.timeoutMs === undefined) return run(options);
  const [deadline, ended] = [new AbortController(), new AbortController()];
  const errors = new Set<Error>();
  Promise.resolve(pause(job.timeoutMs, false, ended.signal)).then(
    () => deadline.abort(timeoutOfJob(job, errors.values().next().value)),
    () => {},
  );
  const signal = eitherSignal(deadline.signal, options.signal);
  return run({ ...options, signal, [UNDOING_FOR]: errors }).finally(() => ended.abort());
}

/** Makes the `run` of a job. */
export function runnerOf(job: Runnable): (input: unknown, options?: JobRunOptions) => Promise<unknown> {
  const lines = new Map<string | undefined, Line>();

  return async (given, { config, ...options } = {}) => {
    const input = await validate(job.input, given, `The input of job "${job.name}"`);
    const provided = config === undefined ? job.pipeline : job.pipeline.provide(config as never);
    const run = (own: NotingOptions): Promise<unknown> =>
      runInTime(job, own, (timed) => (provided as Pipeline<unknown, unknown>).run(input, timed));
    if (!job.concurrency) return run(options);

    const { limit } = job.concurrency;
    const { signal } = options;
    signal?.throwIfAborted();
    const key = concurrencyKeyOf(job, input);
    const line = lines.get(key) ?? new Set();
    lines.set(key, line);
    let go = (): void => {};
    const turn = new Promise<void>((resolve) => {
      go = resolve;
    });
    // An aborted run leaves the line without its turn, and `run` then only throws the reason.
    signal?.addEventListener("abort", go);
    admit(line.add(go), limit);
    const [unfinished, ended] = [new Set<PromiseLike<unknown>>(), new AbortController()];
    const leave = async (): Promise<void> => {
      if (unfinished.size > 0) ended.abort();
      while (unfinished.size > 0) await Promise.allSettled(unfinished);
      signal?.removeEventListener("abort", go);
      line.delete(go);
      if (line.size === 0) lines.delete(key);
      admit(line, limit);
    };
    try {
      await turn;
      return await run({ ...options, signal: eitherSignal(ended.signal, signal), [UNFINISHED]: unfinished });
    } finally {
      // The outcome does not wait for the calls beside a failure, and the next run does.
      void leave();
    }
  };
}
