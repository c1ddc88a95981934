// The outside world of the sagas' tests: effects that are made once for each idempotency key, and taken back.
import { setTimeout } from "node:timers/promises";
import { testJob } from "stepline/testing";
import * as jobs from "./jobs.ts";

const UNDOES = { release: "reserve", refund: "charge", close: "open" };

/** Deploys a job of ./jobs.ts, with a ledger for each run. */
export async function withLedger(name: string, callMs = 0, options = {}) {
  const definitions = new Map(Object.entries(jobs));
  const entryOf = (exportName: string) => ({ file: `${import.meta.dirname}/jobs.ts`, exportName });
  const job = await testJob(definitions.get(name), { ...options, entry: entryOf(name) });
  const ledgers = new Map();
  function ledgerOf(runId: string) {
    if (!ledgers.has(runId))
      ledgers.set(runId, { standing: new Map(), undoneKeys: new Set(), running: [], calls: [], wrongs: [] });
    return ledgers.get(runId);
  }
  const world = { refuses: new Set<string>() };

  async function perform(step: string, subject, { runId, idempotencyKey }, act) {
    const ledger = ledgerOf(runId);
    const call = { effect: `${UNDOES[step] ?? step} ${subject}`, undoes: step in UNDOES };
    if (ledger.running.some(({ effect, undoes }) => effect === call.effect && undoes !== call.undoes))
      ledger.wrongs.push(`${step} overlapped`);
    ledger.calls.push(`${step} ${subject}`);
    ledger.running.push(call);
    await setTimeout(callMs);
    ledger.running.splice(ledger.running.indexOf(call), 1);
    if (world.refuses.has(step) || world.refuses.has(`${step} ${subject}`)) throw new Error(`${step} refused`);
    act(ledger, call.effect, idempotencyKey);
  }
  function make({ standing, undoneKeys, wrongs }, effect: string, key: string) {
    // A service would take an old key for a repeat, and do nothing.
    if (undoneKeys.has(key)) wrongs.push(`${effect} with the key of undone work`);
    if ((standing.get(effect) ?? key) !== key) wrongs.push(`${effect} twice`);
    standing.set(effect, key);
  }
  function takeBack({ standing, undoneKeys }, effect: string) {
    undoneKeys.add(standing.get(effect));
    standing.delete(effect);
  }
  function keepLedger(deployed, exportName: string) {
    const { stages } = definitions.get(exportName).pipeline;
    for (const { name: step } of stages.filter(({ kind, name }) => kind === "stage" && name !== "kept")) {
      deployed.replace(step, async (input, context) => {
        const act = step in UNDOES ? takeBack : step === "ship" ? () => {} : make;
        await perform(step, input.input ?? input, context, act);
        return input;
      });
    }
    return deployed;
  }
  keepLedger(job, name);
  const edited = async (to: string) => keepLedger(await job.redeploy(definitions.get(to), { entry: entryOf(to) }), to);
  const standing = (runId: string) => [...ledgerOf(runId).standing.keys()].sort();
  return Object.assign(job, { world, ledgerOf, standing, edited });
}
