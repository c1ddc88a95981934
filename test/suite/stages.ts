// The stages that every pipeline of the suite, written or random, is made of.
import { randomUUID } from "node:crypto";
import { callback, limit, stage, task, waitFor } from "stepline";
import { z } from "zod";

export class Transient extends Error {}
export class Busy extends Transient {
  override name = "Busy";
  readonly retryAfter = 7n;
}
export class BadRow extends Error {
  override name = "BadRow";
}
export class Money {
  readonly cents: bigint;
  constructor(cents: bigint) {
    this.cents = cents;
  }
}

/** The calls made in this process, by run id. */
export const callsInProcess = new Map<string, string[]>();

/** Counts a call independently of the checkpoints: on LocalStack as an S3 object, otherwise in memory. */
async function tally(name: string, { runId }): Promise<void> {
  callsInProcess.get(runId)?.push(name);
  if (!process.env.TALLY_BUCKET) return;
  const url = `${process.env.AWS_ENDPOINT_URL}/${process.env.TALLY_BUCKET}/${runId}/${name}/${randomUUID()}`;
  const response = await fetch(url, { method: "PUT", body: "" });
  if (!response.ok) throw new Error(`Could not count a call: ${response.status}`);
}

function refuseMultiplesOfThree(n: number): number {
  if (n % 3 === 0) throw new BadRow(`${n} is a multiple of 3`);
  return n + 2;
}

export const inc = stage("inc", (n: number, context) => tally("inc", context).then(() => n + 1));
export const mix = stage("mix", (n: number, context) => tally("mix", context).then(() => (n * 7 + 3) % 101));
export const echo = stage("echo", (value: unknown, context) => tally("echo", context).then(() => value));
export const picky = stage("picky", (n: number, context) =>
  tally("picky", context).then(() => refuseMultiplesOfThree(n)),
);
export const attempt = stage("attempt", (_: unknown, context) => tally("attempt", context).then(() => context.attempt));

/** Waits for a limit whenever three items or branches come to it together. */
export const scarce = stage("scarce", async (n: number) => (n * 3 + 2) % 83, {
  limits: [limit("scarce", { calls: 2, perMs: 5, atOnce: 2 })],
});

/** Fails its first `n % 4` calls. */
export const flaky = stage("flaky", async (n: number, context) => {
  await tally("flaky", context);
  if (context.attempt <= n % 4) throw new Busy(`call ${context.attempt} for ${n}`);
  return n + 5;
});

// These run beside failures, where work may or may not finish, so their calls are not counted.
export const beside = stage("beside", (n: number) => (n * 5 + 1) % 89);
export const besidePicky = stage("besidePicky", refuseMultiplesOfThree);

/** How many items are between `enter` and `leave` in this process, and the most that have been. */
export const unfinished = { now: 0, peak: 0 };
export function gauge(change: number, n: number): number {
  unfinished.now += change;
  unfinished.peak = Math.max(unfinished.peak, unfinished.now);
  return n;
}
export const enter = stage("enter", async (n: number) => gauge(1, n));
export const leave = stage("leave", async (n: number) => gauge(-1, n));

export const price = stage("price", (n: number) => new Money(BigInt(n)), {
  codec: { encode: (money) => money.cents, decode: (cents) => new Money(cents) },
});
export const checked = stage("checked", (row) => row.id, {
  input: z.object({ id: z.coerce.number(), tags: z.array(z.string()) }),
  output: z.number().positive(),
});

export const external = task<number, number>("external");
export const approval = callback<number, number>("approval", (_, context) => tally("approval", context), {
  timeoutMs: 60_000,
});
export const ignored = callback("ignored", (_, context) => tally("ignored", context), { timeoutMs: 1000 });
export const go = waitFor<number>("go", { timeoutMs: 60_000 });

/** The stages whose calls must agree everywhere. */
export const COUNTED = ["inc", "mix", "echo", "picky", "attempt", "flaky", "approval", "ignored"];

/** What fills `external`, and what the test answers to `approval` and signals to `go`. */
export const tasks = {
  external: (n: number) => {
    if (n < 0) throw new RangeError("negative");
    return n + 1000;
  },
};
export const REPLY = 42;
