import type { StageError } from "../pipeline/errors.ts";
import { itemFailure } from "../pipeline/lists.ts";
import type { SiteOf } from "../pipeline/site.ts";
import { requireWithinLimit } from "./blobs.ts";
import { encode, type Json } from "./encoding.ts";
import { LazyValue, type ValueStore } from "./lazy-value.ts";

/** The output of a list, put together as text from its items' outcomes in any order. */
export class ListResults {
  readonly #store: ValueStore;
  readonly #tolerates: boolean;
  readonly #succeeded = new Map<number, string>();
  readonly #failed = new Map<number, string>();
  readonly #absorbed = new Map<number, number>();
  #bytes = 0;
  lastError: StageError | undefined;

  constructor(store: ValueStore, { tolerate }: SiteOf<"each">) {
    this.#store = store;
    this.#tolerates = tolerate !== undefined;
  }

  get count(): number {
    return this.#succeeded.size + this.#failed.size;
  }

  get failures(): number {
    return this.#failed.size;
  }

  /** The failed items, and the failures that were absorbed inside the others. */
  get absorbed(): number {
    return [...this.#absorbed.values()].reduce((sum, count) => sum + count, this.failures);
  }

  has(index: number): boolean {
    return this.#succeeded.has(index) || this.#failed.has(index);
  }

  /** Takes an item's result as JSON text. */
  succeed(index: number, text: string, absorbed?: number): void {
    this.#add(this.#succeeded, index, text);
    if (absorbed) this.#absorbed.set(index, absorbed);
  }

  fail(index: number, input: Json, error: StageError): void {
    const failure = encode(itemFailure(index, null, error)) as Record<string, Json>;
    this.#add(this.#failed, index, JSON.stringify({ ...failure, input }));
    this.lastError = error;
  }

  value(): LazyValue {
    const inOrder = (texts: Map<number, string>): string =>
      `[${Array.from(Uint32Array.from(texts.keys()).sort(), (index) => texts.get(index)).join()}]`;
    const succeeded = inOrder(this.#succeeded);
    const json = this.#tolerates ? `{"succeeded":${succeeded},"failed":${inOrder(this.#failed)}}` : succeeded;
    return LazyValue.ofRef(this.#store, { json });
  }

  #add(texts: Map<number, string>, index: number, text: string): void {
    this.#bytes += Buffer.byteLength(text) + 1;
    requireWithinLimit(this.#bytes);
    texts.set(index, text);
  }
}
