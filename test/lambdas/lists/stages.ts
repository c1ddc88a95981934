// The stages of the list tests. An item is a number, or an order that tells the stage how to behave.
import { AsyncResource } from "node:async_hooks";
import { setTimeout as wait } from "node:timers/promises";
import { callback, stage, task } from "stepline";

export class Refused extends Error {
  override name = "Refused";
  readonly token = "secret";
}

const kept = [];

// Like a client's connection, it runs every caller's callback in the async context of the call that opened it.
let connection: AsyncResource | undefined;

const MISHAPS = {
  connect() {
    connection = new AsyncResource("connection");
    return wait(600);
  },
  callback: () => connection?.runInAsyncScope(MISHAPS.exception),
  exit: () => process.exit(1),
  memory() {
    for (;;) kept.push(Buffer.alloc(2 ** 24, 1));
  },
  hang: () => new Promise(() => {}),
  exception: () =>
    new Promise(() =>
      setImmediate(() => {
        throw new Error("nobody catches this");
      }),
    ),
  rejection: () => new Promise(() => void Promise.reject(new Error("nobody awaits this"))),
  leftover: () => void wait(100).then(() => Promise.reject(new Error("left behind"))),
  refusal: () => Promise.reject(new Refused("not this one")),
};

async function obey(order) {
  const { waitMs = 0, blockMs = 0, holdMb = 0, mishap } = order;
  const held = Buffer.alloc(holdMb * 2 ** 20, 1);
  if (blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  if (waitMs) await wait(waitMs);
  await MISHAPS[mishap]?.();
  return held.length === holdMb * 2 ** 20 && order;
}

export const work = stage("work", obey);
export const small = stage("small", obey, { memoryMb: 256 });
export const brief = stage("brief", obey, { timeoutMs: 1500 });
export const longest = stage("longest", obey, { timeoutMs: 900_000 });
export const first = stage("first", (item) => item);
export const last = stage("last", (item) => item);
export const count = stage("count", (_: unknown, { attempt }) => attempt);
export const download = stage("download", (n: number) => String(n).padEnd(4 * 2 ** 20, "."), { memoryMb: 256 });
export const measure = stage("measure", (text: string) => text.length, { memoryMb: 256 });
export const approve = callback("approve", () => {}, { timeoutMs: 86_400_000 });
export const outside = task("outside");

const reused = { n: 0 };
export const reuse = stage("reuse", (n: number) => Object.assign(reused, { n }));
export const reuseLater = stage("reuseLater", (n: number) => wait(5).then(() => Object.assign(reused, { n })));
