// What a stored run gives a stage besides its input: its idempotency key, and what it needs.
import { needsOf, type Source } from "../../pipeline/needs.ts";
import { listsAround, type Site } from "../../pipeline/site.ts";
import { amendmentOf } from "../../store/amendments.ts";
import type { CallEntry, KeptEntry, LoopRoundEntry } from "../../store/entries.ts";
import { idempotencyKeyOf, sagaSalt } from "../../store/idempotency.ts";
import type { StoredStep } from "../../store/layout.ts";
import { LazyValue } from "../../store/lazy-value.ts";
import { keptIdOf } from "../../store/needs.ts";
import { PREVIOUS } from "../../store/previous.ts";
import type { Target } from "../deployment.ts";
import { Refusal } from "../refusal.ts";
import { isSaga, isUndone } from "../show/sagas.ts";
import type { Level, Located } from "./locate.ts";
import { recompute } from "./recompute.ts";
import { undoneWork } from "./undone-work.ts";

async function saltOf(target: Target, located: Located, scope: StoredStep): Promise<string | undefined> {
  const { reading, facts, levels } = located;
  const depth = reading.run.listsAround(scope).length;
  const entry = levels[depth]?.item.entries[scope.id];
  if (isSaga(scope) && entry?.kind === "round") {
    // Undoing gives a saga an epoch that ends in the number of its next attempt.
    const isEarlier = isUndone(entry) || (entry.round > 0 && (located.entry?.epoch ?? entry.epoch) < entry.epoch);
    return sagaSalt(
      scope.id,
      isEarlier ? Number.parseInt(entry.epoch.split(".").at(-1) as string, 36) - 1 : entry.round,
    );
  }
  if (scope.kind !== "loop") return undefined;
  const { item, content } = levels[depth + 1] as Level;
  const ended = item.entries[scope.id] as LoopRoundEntry | undefined;
  if (ended || content) return ended?.input ?? (content && LazyValue.ofRef(reading.run.store, content).digest());
  const loop = facts.site && listsAround(facts.site)[depth];
  return loop && (await recompute(target, located, loop))?.digest();
}

/** The idempotency key of a step's last call, or of its first if it has had none. */
export async function keyOfCall(target: Target, located: Located): Promise<string> {
  const { reading, facts, levels } = located;
  const { record, run } = reading;
  const scopes = (facts.stored?.within ?? []).flatMap((id) => run.steps.get(id) ?? []);
  const undone = await undoneWork(located);
  const salts = await Promise.all(
    scopes.map((scope) => {
      if (scope.kind === "undo") return scope === undone?.owner ? undone.entry?.work : undefined;
      const round = undone?.entry?.rounds[scope.id];
      return round ? round.salt : saltOf(target, located, scope);
    }),
  );
  const [id, { path }] = [facts.stored?.id ?? facts.key, (levels.at(-1) as Level).item];
  return idempotencyKeyOf(
    target.storage,
    record.runId,
    undone ? (undone.entry?.generation ?? 0) : amendmentOf(run.amendments, id, path).generation,
    id,
    path,
    salts.flatMap((salt) => salt ?? []),
  );
}

async function resultOf({ reading, levels }: Located, source: Source): Promise<LazyValue | undefined> {
  const { record, run, steps } = reading;
  const { store } = run;
  if (source === "runInput") return LazyValue.ofRef(store, record.input);
  if (source === "previous") {
    const taken = await store.get<KeptEntry>(PREVIOUS, []);
    // Looking for one that the run has not taken would write to the table.
    return taken && LazyValue.ofRef(store, taken.value);
  }
  const id = steps.find(({ site }) => site === source)?.stored?.id ?? source.key;
  const item = levels[listsAround(source).length]?.item;
  // The run has not kept what only today's code needs, but a stage's result is stored anyway.
  const kept =
    item &&
    ((await store.get<KeptEntry>(keptIdOf(source, id), item.path)) ?? (item.entries[id] as CallEntry | undefined));
  return kept?.value && LazyValue.ofRef(store, kept.value);
}

/** A stage's third argument, if it needs anything. */
export async function needsOfCall(located: Located, site: Site): Promise<Record<string, unknown> | undefined> {
  const values = needsOf(site).map(async ([name, source]) => {
    const found = await resultOf(located, source);
    if (found) return [name, await found.value()];
    throw new Refusal(
      "InvalidInput",
      `"${site.label}" needs ${name}, which run "${located.reading.record.runId}" has not stored.`,
    );
  });
  return values.length > 0 ? Object.fromEntries(await Promise.all(values)) : undefined;
}
