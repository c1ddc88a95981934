import { count, type Findings, lowerBy, nanoseconds, table, times, type Verdict } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";
import type { Chain, ChainTimes } from "../programs/in-process.ts";

const CHAINS: Chain[] = [false, true].flatMap((isAsync) =>
  [false, true].flatMap((readsContext) => [10, 1000].map((length) => ({ length, isAsync, readsContext }))),
);

/** The cost of a step in process, beside effect. Each chain has a process of its own. */
export async function inProcess(workspace: Workspace): Promise<Findings> {
  const rows: string[][] = [];
  const verdicts: Verdict[] = [];
  for (const chain of CHAINS) {
    const taken = await workspace.ask<ChainTimes>("in-process", { chain, samples: workspace.samples(11) });
    const perStep = (ms: number): number => (ms * 1e6) / taken.steps;
    const { ours, effect, loop } = taken;
    const kind = `${chain.isAsync ? "async" : "sync"} steps${chain.readsContext ? " that read the context" : ""}`;
    const name = `${count(chain.length)} ${kind}`;
    const cells = [ours, effect, loop].map(({ wallMs, cpuMs }) =>
      [wallMs, cpuMs].map(perStep).map(nanoseconds).join(" / "),
    );
    rows.push([name, ...cells, times(effect.wallMs / ours.wallMs)]);
    const work = `In process, ${name}, against effect`;
    verdicts.push(lowerBy(2, work, perStep(ours.wallMs), perStep(effect.wallMs), nanoseconds));
  }
  return { verdicts, tables: [table(["Per step, wall / CPU", "stepline", "effect", "Plain loop", "Ratio"], rows)] };
}
