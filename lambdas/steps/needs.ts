// The values that a step takes from elsewhere than the step before it: earlier results, the run's input, and the previous output.
import { FatalError } from "../../lib/pipeline/errors.ts";
import { isNamed } from "../../lib/pipeline/kinds.ts";
import { needsOf, type Source } from "../../lib/pipeline/needs.ts";
import { listsAround, type Site } from "../../lib/pipeline/site.ts";
import { amendmentOf, counts, isFinished } from "../../lib/store/amendments.ts";
import { type CallEntry, finishedIn, type KeptEntry } from "../../lib/store/entries.ts";
import { epochFrom, RANKS } from "../../lib/store/epochs.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { digestOfNeeds, keptIdOf } from "../../lib/store/needs.ts";
import { findPrevious, PREVIOUS } from "../../lib/store/previous.ts";
import { type RunRecord, Runs } from "../../lib/store/runs.ts";
import type { Position } from "../shared/position.ts";
import { epochFor, idOf, type Session, termOf } from "../shared/session.ts";

/** A stage's third argument, and the digest by which a resume tells whether it would be the same. */
export interface Needs {
  readonly values: Readonly<Record<string, unknown>>;
  readonly digest: string;
}

/** Reads a value once an invocation. Of each source only the latest is held, so memory does not grow with a list. */
function once(session: Session, source: Source, key: string, read: () => Promise<LazyValue>): Promise<LazyValue> {
  const known = session.needs.get(source);
  if (known?.key === key) return known.value;
  // Decoding it here keeps calls that start together from each loading it.
  const value = read().then((found) => found.value().then(() => found));
  session.needs.set(source, { key, value });
  return value;
}

/** The run's input, as the job's schema returned it. */
export function runInput(session: Session): Promise<LazyValue> {
  const { storage, store, run } = session;
  return once(session, "runInput", "", async () =>
    LazyValue.ofRef(store, ((await new Runs(storage).get(run.id)) as RunRecord).input),
  );
}

/** The job's previous output. The run copies it, so it stays the same, and outlasts the run that it came from. */
export function previousOutput(session: Session): Promise<LazyValue> {
  const { storage, store, run, plan, amendments } = session;
  return once(session, "previous", "", async () => {
    const stored = await store.get<KeptEntry>(PREVIOUS, []);
    if (isFinished(stored, epochFrom(amendmentOf(amendments, PREVIOUS, []).generation)))
      return LazyValue.ofRef(store, stored.value);
    const found = await findPrevious(storage, run.id);
    const copy = found
      ? LazyValue.ofRef(store, { json: await found.output.text() })
      : LazyValue.ofValue(store, undefined);
    const entry: KeptEntry = {
      kind: "kept",
      ...finishedIn(epochFrom(run.execution)),
      value: await copy.ref(plan.inlineBytes),
      from: found?.runId,
      datedAt: found?.datedAt,
    };
    return LazyValue.ofRef(store, (await store.put(PREVIOUS, [], entry)).value);
  });
}

/** Stores a site's result where every Lambda finds it. */
export async function keep(session: Session, site: Site, position: Position): Promise<void> {
  const { store, plan } = session;
  const epoch = epochFor(session, site, position);
  const value = await position.value.ref(plan.inlineBytes);
  const id = keptIdOf(site, idOf(session, site));
  await store.put(id, position.path, { kind: "kept", rank: RANKS.ended(epoch, termOf(session)), epoch, value });
  session.needs.delete(site);
}

function kept(session: Session, site: Site, position: Position): Promise<LazyValue> {
  const path = position.path.slice(0, listsAround(site).length);
  return once(session, site, path.join("."), async () => {
    const { store, amendments } = session;
    const id = idOf(session, site);
    const since = epochFrom(amendmentOf(amendments, id, path).generation);
    const entry = await store.get<KeptEntry>(keptIdOf(site, id), path);
    if (counts(entry, since)) return LazyValue.ofRef(store, entry.value);
    // A resource that has finished is not entered again, so a new need of a stage in it finds only that stage's own entry.
    const call = isNamed(site) ? await store.get<CallEntry>(id, path) : undefined;
    if (isFinished(call, since) && call.value) return LazyValue.ofRef(store, call.value);
    throw new FatalError(
      "NeedMissing",
      `This run did not keep the result of "${site.label}", as nothing needed it then. Resume it from that step (--from).`,
    );
  });
}

/** What a stage needs, if it needs anything. */
export async function needsFor(session: Session, stage: Site, position: Position): Promise<Needs | undefined> {
  const needs = needsOf(stage);
  if (needs.length === 0) return undefined;
  const resultOf = (source: Source): Promise<LazyValue> => {
    if (source === "runInput") return runInput(session);
    return source === "previous" ? previousOutput(session) : kept(session, source, position);
  };
  const found = await Promise.all(needs.map(async ([name, source]) => [name, await resultOf(source)] as const));
  const values = await Promise.all(found.map(async ([name, value]) => [name, await value.value()]));
  return { values: Object.fromEntries(values), digest: await digestOfNeeds(found) };
}
