import type { Usage } from "../../lib/client/prices.ts";
import { adders, chainJob, jobSource, listJob } from "../harness/jobs.ts";
import { durableUsd } from "../harness/list-peers.ts";
import { node22 } from "../harness/node22.ts";
import { atMost, count, dollars, type Findings, joined, lowerBy, table } from "../harness/report.ts";
import type { Work } from "../harness/work.ts";
import type { Workspace } from "../harness/workspace.ts";
import { branching, chain, type Graph, mapPerBatch, mapPerItem } from "../peers/machines.ts";
import type { DurableRuns } from "../programs/durable.ts";

type Pair = [number, number];

const ITEMS = 10_000;
const SAGA_ITEMS = 200;
const BATCH_SIZES = [100, 500];
const COLUMNS = [
  "Transitions",
  "Durable operations",
  "Invocations",
  "DynamoDB requests",
  "S3 requests",
  "GB-s, approximate",
  "Bill",
];
const BRANCHING_JOB = jobSource(
  { ...adders(5), sum: "async ([a, b]) => a + b" },
  "add0.pipe(all(add1, add2), sum).if((n) => n > 1).do(add3).else(add4)",
);
// It turns 1 into 7, as a chain of six would.
const BRANCHING_WORK = { stages: 6 };

/** Runs work, and keeps a row for each run. */
class Ledger {
  readonly rows: string[][] = [];
  readonly #workspace: Workspace;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  ours(name: string, source: string, work: Work, type?: "express"): Promise<Usage> {
    return this.#embedded(name, source, { work, type });
  }

  byHand(name: string, machine: Graph, work: Work, batchSize?: number): Promise<Usage> {
    return this.#embedded(name, chainJob(1), { work, machine, batchSize });
  }

  async durable(name: string, work: Work): Promise<number> {
    const [request, node] = [{ work, warmUps: 0, samples: 1 }, await node22()];
    const counts = await this.#workspace.ask<DurableRuns>("durable", request, node);
    // The runner's time says nothing about Lambda's, so the peer is billed for none.
    const usd = durableUsd(counts, 0);
    this.rows.push([name, ...[0, counts.operations, counts.invocations, 0, 0].map(count), "0", dollars(usd)]);
    return usd;
  }

  async #embedded(name: string, source: string, request: object): Promise<Usage> {
    const file = this.#workspace.write("bills/job.js", source);
    const usage = await this.#workspace.ask<Usage>("bills", { ...request, file });
    const { transitions, invocations, tableRequests, blobPuts, blobGets, lambdaGbSeconds, usd } = usage;
    const counts = [transitions, 0, invocations, tableRequests, blobPuts + blobGets].map(count);
    this.rows.push([name, ...counts, lambdaGbSeconds.toFixed(3), dollars(usd)]);
    return usage;
  }
}

async function withoutLists(ledger: Ledger): Promise<Findings> {
  const one = await ledger.ours("1 stage: stepline", chainJob(1), { stages: 1 });
  const oneByHand = await ledger.byHand("1 stage: by hand", chain(1), { stages: 1 });
  const ten = await ledger.ours("10 stages: stepline", chainJob(10), { stages: 10 });
  const express = await ledger.ours("10 stages: stepline, Express", chainJob(10), { stages: 10 }, "express");
  const tenByHand = await ledger.byHand("10 stages: by hand", chain(10), { stages: 10 });
  const durable = await ledger.durable("10 stages: durable functions", { stages: 10 });
  const branches = await ledger.ours("Parallel and Choice: stepline", BRANCHING_JOB, BRANCHING_WORK);
  const branchesByHand = await ledger.byHand("Parallel and Choice: by hand", branching, BRANCHING_WORK);
  const perStage = (long: Usage, short: Usage): number => (long.tableRequests - short.tableRequests) / 9;
  const transitions = (name: string, ours: Usage, peer: Usage) =>
    atMost(peer.transitions + 3, `Transitions, ${name}, against by hand`, ours.transitions, peer.transitions, count);
  const requests = [perStage(ten, one), perStage(tenByHand, oneByHand)] as const;
  return {
    verdicts: [
      atMost(1, "DynamoDB requests for each further stage, against Powertools", ...requests, String),
      lowerBy(1, "Bill, 1 stage, against by hand", one.usd, oneByHand.usd, dollars),
      lowerBy(1, "Bill, 10 stages, against by hand", ten.usd, tenByHand.usd, dollars),
      transitions("10 stages", ten, tenByHand),
      transitions("Parallel and Choice", branches, branchesByHand),
      lowerBy(4, "Bill, 10 stages on Express, against durable functions", express.usd, durable, dollars),
    ],
    tables: [table(["One run", ...COLUMNS], ledger.rows)],
  };
}

/** Batching by hand gives up resuming by item, and has no target. */
async function withBatches(ledger: Ledger): Promise<Findings> {
  const breakEvens: string[] = [];
  for (const stages of [1, 3]) {
    const [work, name] = [{ stages, items: ITEMS }, stages === 1 ? "1 stage" : `${stages} stages`];
    const ours = await ledger.ours(`${name}: stepline`, listJob(stages), work);
    const bills: number[] = [];
    for (const size of BATCH_SIZES) {
      bills.push((await ledger.byHand(`${name}: by hand, batches of ${size}`, mapPerBatch(stages), work, size)).usd);
    }
    // The bill grows evenly with the number of batches.
    const [[dear, cheap], [many, few]] = [bills, BATCH_SIZES.map((size) => ITEMS / size)] as [Pair, Pair];
    const batches = few + ((ours.usd - cheap) * (many - few)) / (dear - cheap);
    breakEvens.push(`about ${count(ITEMS / batches)} items for ${name}`);
  }
  return {
    verdicts: [],
    tables: [
      table([`${count(ITEMS)} instant items, 20 at a time`, ...COLUMNS], ledger.rows),
      `Batching by hand is cheaper once a batch has ${breakEvens.join(", and ")}.`,
    ],
  };
}

/** Three steps with an undo each, none of which fails. A peer's Catch or try costs nothing then. */
async function withSagas(ledger: Ledger): Promise<Findings> {
  const stages = { ...adders(3), takeBack: "async () => {}" };
  const steps = "add0.undo(takeBack).pipe(add1.undo(takeBack), add2.undo(takeBack))";
  const shapes = [
    ["one saga", `saga(${steps})`, undefined],
    [`one saga of ${SAGA_ITEMS} items`, `saga(eachPar(20, ${steps}))`, SAGA_ITEMS],
    [`a saga for each of ${SAGA_ITEMS} items`, `eachPar(20, saga(${steps}))`, SAGA_ITEMS],
  ] as const;
  const verdicts = [];
  for (const [name, pipeline, items] of shapes) {
    const work = { stages: 3, items };
    const { usd } = await ledger.ours(`${name}: stepline`, jobSource(stages, pipeline), work);
    const byHand = await ledger.byHand(`${name}: by hand`, (items ? mapPerItem : chain)(3), work);
    const durable = await ledger.durable(`${name}: durable functions`, work);
    verdicts.push(lowerBy(2, `Bill, ${name}, against by hand`, usd, byHand.usd, dollars));
    verdicts.push(lowerBy(2, `Bill, ${name}, against durable functions`, usd, durable, dollars));
  }
  return { verdicts, tables: [table(["Sagas", ...COLUMNS], ledger.rows)] };
}

/** What runs cost at list prices, beside hand-written machines with Powertools and beside durable functions. */
export async function bills(workspace: Workspace): Promise<Findings> {
  const findings: Findings[] = [];
  for (const measure of [withoutLists, withBatches, withSagas]) findings.push(await measure(new Ledger(workspace)));
  return joined(findings);
}
