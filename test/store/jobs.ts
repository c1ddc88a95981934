// The fixtures were stored by these jobs. Add jobs for new fixtures, and leave these as they are.
import { each, job, paginate, previous, saga, stage, withResource } from "stepline";

class Money {
  readonly cents: bigint;

  constructor(cents: bigint) {
    this.cents = cents;
  }
}

/** One of everything that is not plain JSON, or is stored differently from it. */
export const SPECIAL = {
  missing: undefined,
  numbers: [Number.NaN, -0, Number.NEGATIVE_INFINITY, 1e21, 2n ** 70n],
  date: new Date("2024-02-29T12:00:00Z"),
  collections: [new Map([[1, new Set(["a"])]])],
  bytes: [Buffer.from("abc"), new Uint8Array([1, 2]), new Uint8Array([3]).buffer],
  lookalikes: [{ $stepline: ["undefined"] }, "{% 1 %}", "\ud800"],
  bare: Object.assign(Object.create(null), { a: 1 }),
};

/** Too large for an item. */
export const LARGE = "0123456789".repeat(1700);

const price = stage("price", ({ date }: typeof SPECIAL) => new Money(BigInt(date.getUTCFullYear())), {
  codec: { encode: ({ cents }: Money) => cents, decode: (cents: bigint) => new Money(cents) },
});

export const values = job(
  "values",
  stage("special", (input: typeof SPECIAL) => input).pipe(
    price,
    stage("large", (money: Money) => ({ isMoney: money instanceof Money, cents: money.cents, text: LARGE })),
    stage("publish", (result: { isMoney: boolean; cents: bigint; text: string }) => ({ ...result, special: SPECIAL })),
  ),
);

const login = stage("login", (n: number) => n + 1);
const query = stage("query", (n: number) => n * 2);
const primary = stage("primary", (length: number) => Array.from({ length }, () => -1));
const replica = stage("replica", (length: number) => Array.from({ length }, (_, index) => index));
const square = stage("square", (n: number) => n * n);
const sum = stage("sum", (list: number[]) => list.reduce((a, b) => a + b, 0));

export const list = job("list", login.pipe(query).withRetry().pipe(primary.orElse(replica), each(square), sum));

export const chain = job(
  "chain",
  login.pipe(
    query,
    square,
    stage("negate", (n: number) => -n),
  ),
);

const pageAt = stage("pageAt", (n: number) => ({ page: n, next: n < 27 ? n + 1 : null }));
const scaled = stage("scaled", (n: number, _, { factor, before }) => n * factor + (before ?? 0), {
  needs: { factor: login, before: previous<number>() },
});
const undo = (name: string) => stage(name, (given: unknown) => given);

export const pages = job("pages", login.pipe(paginate(pageAt, scaled), sum));

export const order = job(
  "order",
  withResource(login, saga(query.undo(undo("unquery")).pipe(square.undo(undo("unsquare")))), undo("logout")),
);
