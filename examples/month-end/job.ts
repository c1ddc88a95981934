import { all, type CallbackContext, type Context, callback, job, pass, poll, stage, task } from "stepline";
import { z } from "zod";
import { within, write } from "../files.ts";

/** What a stack supplies, besides the tasks `startClose` and `checkClose`. */
export interface MonthEndConfig {
  /** The folder or s3:// prefix that gets `approvals/<month>.json` and `postings/<key>.json`. */
  books: string;
}

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

const Month = z.object({ month: z.string().regex(/^\d{4}-(0[1-9]|1[0-2])$/, "must be a month such as 2026-03") });
const Started = Month.extend({ closeId: z.string() });
const Progress = z.discriminatedUnion("state", [
  z.object({ state: z.literal("running") }),
  z.object({ state: z.literal("failed"), reason: z.string() }),
  Month.extend({ state: z.literal("done"), totalCents: z.int() }),
]);
const Decision = z.strictObject({ approved: z.boolean(), by: z.string().min(1) });

type Month = z.infer<typeof Month>;
type Started = z.infer<typeof Started>;
type Progress = z.infer<typeof Progress>;
type Totals = Month & { totalCents: number };
type Decided = { totals: Totals; decision: z.infer<typeof Decision> };

// Another system closes the books. The stack fills these with a Glue job, an ECS task or a Lambda.
const startClose = task<Month, Started>("startClose", { output: Started });
const checkClose = task<Started, Progress>("checkClose", { output: Progress });

function totalsOf(progress: Progress): Totals {
  if (progress.state !== "done") throw new Error(`The close did not finish: ${JSON.stringify(progress)}`);
  return { month: progress.month, totalCents: progress.totalCents };
}

const approve = callback(
  "approve",
  async (totals: Totals, { config, runId, token }: CallbackContext<MonthEndConfig>) => {
    await write(within(config.books, "approvals", `${totals.month}.json`), JSON.stringify({ ...totals, runId, token }));
  },
  { timeoutMs: 72 * HOUR, output: Decision },
);

const post = stage.load(
  "post",
  async ({ totals, decision }: Decided, { config, idempotencyKey }: Context<MonthEndConfig>) => {
    // The key is the same on every attempt and resume, so there is one posting even if this dies after writing.
    // With an HTTP ledger, send it as the Idempotency-Key header.
    const posting = { ...totals, approvedBy: decision.by };
    await write(within(config.books, "postings", `${idempotencyKey}.json`), JSON.stringify(posting));
    return { status: "posted" as const, ...posting };
  },
);

const decline = stage("decline", ({ totals, decision }: Decided) => ({
  status: "rejected" as const,
  ...totals,
  rejectedBy: decision.by,
}));

const pipeline = startClose
  .pipe(
    poll(checkClose.withRetry(), { until: ({ state }) => state !== "running", everyMs: MINUTE, timeoutMs: 4 * HOUR }),
  )
  .map(totalsOf)
  .pipe(all({ totals: pass<Totals>(), decision: approve }))
  .if(({ decision }) => decision.approved)
  .do(post.withRetry())
  .else(decline);

const checksSoFar = new Map<string, number>();

/** Stand-ins for the other system, which local runs use. A close is done at the second check. */
export const tasks = {
  startClose: ({ month }: Month): Started => ({ month, closeId: `close-${month}` }),
  checkClose: ({ month, closeId }: Started): Progress => {
    const checks = (checksSoFar.get(closeId) ?? 0) + 1;
    checksSoFar.set(closeId, checks);
    return checks < 2 ? { state: "running" } : { state: "done", month, totalCents: 1_284_350 };
  },
};

/** Closes a month's books, asks a person to approve the total, and posts it once. */
export default job("month-end", pipeline, { input: Month });
