import { count } from "../count.ts";
import { PRICES } from "../prices.ts";
import type { ExecutionUsage } from "../usage.ts";
import { type Html, html } from "./html.ts";

type Billed = keyof typeof PRICES;

const LINES: Readonly<Record<Billed, string>> = {
  transitions: "State transitions",
  expressRequests: "Express executions",
  expressGbSeconds: "Express GB-seconds",
  invocations: "Lambda requests",
  lambdaGbSeconds: "Lambda GB-seconds, approximate",
  readUnits: "DynamoDB read units",
  writeUnits: "DynamoDB write units",
  blobPuts: "S3 writes",
  blobGets: "S3 reads",
  events: "EventBridge events",
};
const NOT_COUNTED = "not counted";

const dollars = (usd: number): string => `$${usd.toFixed(7)}`;

/** What the run's executions used together. A line that some could not count gives what the others did. */
export function bill(usages: readonly ExecutionUsage[]): Html {
  const line = (title: string, figure: Billed | "usd"): Html | false => {
    const known = usages.map((usage) => usage[figure]).filter((number) => number !== null);
    const sum = known.reduce((a, b) => a + b, 0);
    if (known.length === 0) return html`<tr><td>${title}<td class="muted">${NOT_COUNTED}<td>`;
    const atLeast = known.length < usages.length && "at least ";
    if (figure === "usd") return html`<tr><th>${title}<td><th>${atLeast}${dollars(sum)}`;
    return sum > 0 && html`<tr><td>${title}<td>${atLeast}${count(sum)}<td>${dollars(sum * PRICES[figure])}`;
  };
  const lines = Object.entries(LINES).map(([figure, title]) => line(title, figure as Billed));
  const leftOut = [...new Set(usages.flatMap((usage) => usage.leftOut))].join(" ");
  return html`<table class="bill"><tr><th>Over ${count(usages.length, "execution")}<th>Count<th>USD${lines}${line("Total of what is counted", "usd")}</table>
<p class="muted">At us-east-1 list prices, without free tiers. ${leftOut}</p>`;
}
