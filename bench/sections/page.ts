// `stepline ui`: how soon each view answers, and how many calls open pages make of Step Functions.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { loadJobs } from "../../lib/bundle/index.ts";
import { JobClient } from "../../lib/client/index.ts";
import { type Intercept, startCloud } from "../../lib/local/cloud/index.ts";
import { deployLocally, localConnection } from "../../lib/local/deploy.ts";
import type { Job } from "../../lib/pipeline/job.ts";
import { asStack } from "../../test/cli/ui/stack.ts";
import { storeCopies } from "../../test/client/stored-runs.ts";
import { jobSource, range } from "../harness/jobs.ts";
import { ITEM_KINDS, type ItemKind, longListJob } from "../harness/long-lists.ts";
import { median, type Place, timeCall } from "../harness/measure.ts";
import { count, duration, type Findings, joined, table, type Verdict } from "../harness/report.ts";
import type { Workspace } from "../harness/workspace.ts";

const FULL = { runs: 100_000, items: 200_000, running: 300, openSeconds: 60 };
const QUICK = { runs: 2000, items: 20_000, running: 60, openSeconds: 8 };
const TARGET_MS = 500;
const TABS_PER_VIEW = 3;
/** What an account may call each second, once its burst is spent. */
const RATES: Readonly<Record<string, number>> = { DescribeExecution: 15, GetExecutionHistory: 20, ListExecutions: 5 };

const HOURLY = '{ schedule: { cron: "0 * * * *" } }';
const WAITING_JOB = jobSource({}, 'callback("approve", () => {}, { timeoutMs: 3_600_000 })');

async function withPage<Result>(
  place: Place,
  [program, ...args]: readonly string[],
  work: (url: string) => Promise<Result>,
): Promise<Result> {
  const server = spawn(program as string, args, { ...place, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(server, "exit");
  try {
    return await work(String(await Promise.race([once(server.stdout, "data"), ended])).trim());
  } finally {
    server.kill("SIGINT");
    await ended;
  }
}

async function load(url: string): Promise<string> {
  const response = await fetch(url);
  const text = await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${text}`);
  return text;
}

/** Each sample is a new server, which is asked for each view once, in the order in which a reader would come to them. */
async function timeViews(
  workspace: Workspace,
  work: string,
  args: string[],
  views: Record<string, string>,
): Promise<Findings> {
  const samples = new Map(Object.keys(views).map((name) => [name, { first: [] as number[], again: [] as number[] }]));
  for (const _ of range(workspace.samples(5))) {
    await withPage(workspace, workspace.cli("ui", ...args), async (url) => {
      // A person takes this long to open the address.
      await setTimeout(1000);
      for (const [name, { first, again }] of samples) {
        for (const times of [first, again]) times.push((await timeCall(() => load(url + views[name]))).wallMs);
      }
    });
  }
  const medians = [...samples].map(([name, { first, again }]) => [name, median(first), median(again)] as const);
  const [slowest = "", ms = 0] = medians.toSorted((a, b) => b[1] - a[1])[0] ?? [];
  const verdict: Verdict = {
    work: `The page's slowest view, with ${work}`,
    ours: duration(ms),
    peer: "",
    result: slowest,
    target: `at most ${duration(TARGET_MS)}`,
    met: ms <= TARGET_MS,
  };
  const rows = medians.map(([name, ...times]) => [name, ...times.map(duration)]);
  return { verdicts: [verdict], tables: [table([`View, with ${work}`, "First", "Again"], rows)] };
}

async function manyRuns(workspace: Workspace, runs: number): Promise<Findings> {
  const file = workspace.write("page/job.js", longListJob("instant", HOURLY));
  const args = [file, "--state-dir", workspace.path("page/runs")];
  await workspace.timeCli("run", ...args, "--run-id", "first");
  const job = (await loadJobs(file)).jobs[0] as Job;
  const cloud = await startCloud({ stateDir: workspace.path("page/runs") });
  try {
    const client = new JobClient(job, localConnection(cloud, job));
    await storeCopies(client, "first", runs - 1, (at) => (at % 50 ? "SUCCEEDED" : "FAILED"));
  } finally {
    await cloud.close();
  }
  // The copies have no steps, so the grid's first page is of real runs.
  await workspace.timeCli("backfill", ...args, "--start", "2026-03-01", "--end", "2026-03-02", "--concurrency", "4");
  return timeViews(workspace, `${count(runs)} runs`, args, {
    Jobs: "",
    Runs: "jobs/bench",
    "Runs that failed": "jobs/bench?status=FAILED",
    Failures: "jobs/bench/failures",
    Calendar: "jobs/bench/calendar?at=2026-03-01",
    Run: "jobs/bench/run?run=first",
    Step: "jobs/bench/step?run=first&step=total%231",
    Logs: "jobs/bench/logs?run=first",
  });
}

async function manyItems(workspace: Workspace, kind: ItemKind, items: number): Promise<Findings> {
  const file = workspace.write(`page/${kind}.js`, longListJob(kind, HOURLY));
  const args = [file, "--state-dir", workspace.path(`page/${kind}`)];
  await workspace.timeCli("run", ...args, "--run-id", "long", "--input", String(items));
  const step = "jobs/bench/step?run=long&step=check%231";
  return timeViews(workspace, `${count(items)} ${kind} items in a run`, args, {
    Jobs: "",
    Runs: "jobs/bench",
    Run: "jobs/bench/run?run=long",
    Items: step,
    "Items that failed": `${step}&status=HANDLED`,
    "A search for the last item": `${step}&search=sku-${items - 1}`,
    Item: `${step}&item=${items - 993}`,
    "The step that made the list": "jobs/bench/step?run=long&step=list%231",
    Logs: "jobs/bench/logs?run=long",
    Bill: "jobs/bench/bill?run=long",
  });
}

/** Asks for a view again as soon as it says to, as its script does. */
async function keepOpen(url: string, until: number): Promise<void> {
  while (performance.now() < until) {
    const refreshMs = /data-refresh-ms="(\d+)"/.exec(await load(url))?.[1];
    if (!refreshMs) return;
    await setTimeout(Number(refreshMs));
  }
}

async function rates(workspace: Workspace, { running, openSeconds }: typeof FULL): Promise<Findings> {
  const file = workspace.write("page/waiting.js", WAITING_JOB);
  const intercept: Intercept = {};
  const cloud = await startCloud({ intercept });
  const calls: { readonly operation: string; readonly at: number }[] = [];
  try {
    const job = (await loadJobs(file)).jobs[0] as Job<unknown>;
    const client = await deployLocally(cloud, job, { bundleDir: workspace.path("page/bundles"), entry: file });
    for (const index of range(running)) await client.start(undefined, { runId: `run-${index}` });
    await cloud.drain();
    intercept.request = ({ service, operation }, proceed) => {
      if (service === "states") calls.push({ operation, at: performance.now() });
      return proceed();
    };
    const ofRun = ["run", "logs", "bill"].map((view) => `jobs/bench/${view}?run=run-0`);
    const views = ["", "jobs/bench", "jobs/bench?status=FAILED", "jobs/bench/failures", ...ofRun];
    const place = workspace.withVariables(await asStack(cloud, [client]));
    await withPage(place, workspace.cli("ui", file, "--stack", "Bench"), (url) => {
      const until = performance.now() + openSeconds * 1000;
      return Promise.all(views.flatMap((view) => range(TABS_PER_VIEW).map(() => keepOpen(url + view, until))));
    });
    const verdicts = Object.entries(RATES).map(([operation, rate]): Verdict => {
      const times = calls.filter((call) => call.operation === operation).map(({ at }) => at);
      const peak = Math.max(0, ...times.map((start) => times.filter((at) => at >= start && at < start + 1000).length));
      return {
        work: `${operation} calls in the busiest second of ${views.length * TABS_PER_VIEW} tabs, with ${running} runs going`,
        ours: String(peak),
        peer: "",
        result: `${times.length} in ${openSeconds} s`,
        target: `at most ${rate}`,
        met: peak <= rate,
      };
    });
    return { verdicts, tables: [] };
  } finally {
    await cloud.close();
  }
}

/** The page's two targets. A quick run measures them at a small size. */
export async function page(workspace: Workspace): Promise<Findings> {
  const sizes = workspace.samples(2) > 1 ? FULL : QUICK;
  const findings = [await manyRuns(workspace, sizes.runs)];
  for (const kind of ITEM_KINDS) findings.push(await manyItems(workspace, kind, sizes.items));
  return joined([...findings, await rates(workspace, sizes)]);
}
