// The jobs with one long list, of which one item in a thousand fails. Their input is the number of items.
import { jobSource } from "./jobs.ts";

const CHECK = "if (id % 1000 === 7) throw new RangeError('Item ' + id + ' is out of stock'); return id;";
const WAIT = "await new Promise((resolve) => setTimeout(resolve, 20 + ((id * 7919) % 481)));";

// Instant items share large pages. Those that end one by one make a small page for every few.
const KINDS = {
  instant: { n: 50, check: `({ id }) => { ${CHECK} }` },
  slow: { n: 1000, check: `async ({ id }) => { ${WAIT} ${CHECK} }` },
} as const;

/** How long the items take: no time, or 20 to 500 ms each. */
export type ItemKind = keyof typeof KINDS;

/** Every kind. */
export const ITEM_KINDS = Object.keys(KINDS) as ItemKind[];

/** The source of such a job. */
export function longListJob(kind: ItemKind, options?: string): string {
  const { n, check } = KINDS[kind];
  const stages = {
    list: "(length = 3) => Array.from({ length }, (_, id) => ({ id, sku: 'sku-' + id }))",
    check,
    total: "({ succeeded }) => { if (succeeded.length === 0) throw new Error('No items'); return succeeded.length; }",
  };
  return jobSource(stages, `list.pipe(eachPar(${n}, check, { tolerate: { count: 1000 } }), total)`, options);
}
