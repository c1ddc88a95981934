// Format 1 stored nothing about an item until a call of it had ended. One that was killed in a call has still used its
// idempotency key, so when the list has changed, its former content is looked for among the values that the run stored.
import { digestOf } from "../store/digest.ts";
import type { Json } from "../store/encoding.ts";
import { resultOfFormat1 } from "../store/format1.ts";
import { LazyValue } from "../store/lazy-value.ts";
import type { KnownItem } from "../store/manifest.ts";
import { Runs } from "../store/runs.ts";
import type { StoredItem } from "../store/stored-run.ts";

function arraysIn(json: Json): Json[][] {
  if (Array.isArray(json)) return [json];
  return json && typeof json === "object" ? Object.values(json).flatMap(arraysIn) : [];
}

/** The items with all their digests, if just one array in the run's input or results fits those that are known. */
export async function recoverItems(
  { run, path }: StoredItem,
  known: readonly KnownItem[],
): Promise<readonly KnownItem[] | undefined> {
  if (path.length > 0 || known.every(([, , digest]) => !digest)) return undefined;
  const record = await new Runs(run.store.storage).get(run.store.runId);
  const refs = [record?.input, ...Object.values((await run.root()).entries).map(resultOfFormat1)];
  const fitting = new Map<string, string[]>();
  for (const ref of refs.filter((one) => one !== undefined)) {
    const arrays = arraysIn(await LazyValue.ofRef(run.store, ref).json());
    for (const digests of arrays.filter(({ length }) => length === known.length).map((array) => array.map(digestOf))) {
      if (known.every(([id, , digest]) => !digest || digest === digests[Number(id)]))
        fitting.set(digests.join(), digests);
    }
  }
  const [digests, ...others] = fitting.values();
  return others.length > 0 ? undefined : digests?.map((digest, index) => [String(index), null, digest]);
}
