import type { Usage } from "../../lib/client/prices.ts";
import { sum } from "../harness/grid.ts";
import { type LimitedRuns, type LimitedWork, runLimited } from "../harness/limited-runs.ts";
import { durableUsd } from "../harness/list-peers.ts";
import { node22 } from "../harness/node22.ts";
import { count, dollars, duration, type Findings, lowerBy, table, type Verdict } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";
import type { DurableRuns } from "../programs/durable.ts";

const LEAST_USED = 0.9;
const RATES = [5, 50, 200, 1000];
const CALL_MS = { quick: 5, slow: 200 };

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

function nameOf({ callsPerSecond, callMs, runs, items }: LimitedWork): string {
  const work = items === undefined ? `${runs} runs of one call` : `${runs} × ${count(items)} items`;
  return `${count(callsPerSecond)} a second, ${work} of ${callMs} ms`;
}

/** Each list may have twice the calls under way that the rate needs. */
function sourceOf({ callsPerSecond, callMs, items }: LimitedWork): string {
  const atOnce = Math.max(50, (2 * callsPerSecond * callMs) / 1000);
  return `import http from "node:http";
import { eachPar, job, limit, stage } from "stepline";
const limits = [limit("api", { calls: ${callsPerSecond}, perMs: 1000 })];
const request = (url) => new Promise((done, fail) => http.get(url, (reply) => reply.resume().on("end", done)).on("error", fail));
const get = stage("get", request, { limits });
export default job("bench", ${items === undefined ? "get" : `eachPar(${atOnce}, get)`});\n`;
}

function measure(workspace: Workspace, work: LimitedWork): Promise<LimitedRuns> {
  return runLimited(workspace.write("limits/job.js", sourceOf(work)), work);
}

function verdictOn([work, { used, refused }]: readonly [LimitedWork, LimitedRuns]): Verdict {
  return {
    work: `A limit's use while work waits. Worst: ${nameOf(work)}`,
    ours: percent(used),
    peer: "100%",
    result: `${refused} refused`,
    target: `at least ${percent(LEAST_USED)}, and none refused`,
    met: used >= LEAST_USED && refused === 0,
  };
}

/** How much of a rate is used while work waits, and what a list costs that is held to one. */
export async function limits(workspace: Workspace): Promise<Findings> {
  const seconds = 5 * (1 + workspace.samples(5));
  const held: LimitedWork = { callsPerSecond: 10, callMs: CALL_MS.quick, runs: 1, items: 1000 };
  const works = RATES.flatMap((callsPerSecond): LimitedWork[] => [
    { callsPerSecond, callMs: CALL_MS.quick, runs: 1, items: callsPerSecond * seconds },
    { callsPerSecond, callMs: CALL_MS.slow, runs: 5, items: (callsPerSecond * seconds) / 5 },
  ]);
  const measured: (readonly [LimitedWork, LimitedRuns])[] = [];
  for (const work of [...works, { callsPerSecond: 5, callMs: CALL_MS.quick, runs: 5 * seconds }, held]) {
    measured.push([work, await measure(workspace, work)]);
  }
  const [, { usages, wallMs }] = measured.at(-1) as [LimitedWork, LimitedRuns];
  const list = { work: { stages: 1, items: held.items }, warmUps: 0, samples: 1 };
  const durable = await workspace.ask<DurableRuns>("durable", list, await node22());
  const peerUsd = durableUsd({ ...durable, invocations: 1 }, wallMs);
  const [worst] = measured.toSorted(([, a], [, b]) => b.refused - a.refused || a.used - b.used);
  const rows = measured.map(([work, runs]) => {
    const total = (unit: keyof Usage): number => sum(runs.usages.map((usage) => usage[unit]));
    const counts = [runs.refused, total("transitions"), total("writeUnits"), total("lambdaGbSeconds")].map(count);
    return [nameOf(work), percent(runs.used), ...counts, duration(runs.wallMs), dollars(total("usd"))];
  });
  return {
    verdicts: [
      verdictOn(worst as [LimitedWork, LimitedRuns]),
      lowerBy(2, `Bill against durable functions: ${nameOf(held)}`, (usages[0] as Usage).usd, peerUsd, dollars),
    ],
    tables: [table(["Limit and work", "Used", "Refused", "Transitions", "Write units", "GB-s", "Time", "Bill"], rows)],
  };
}
