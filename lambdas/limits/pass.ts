import { setTimeout } from "node:timers/promises";
import { type Arrivals, followCall } from "../../lib/pipeline/arrival.ts";
import type { Place, Stock } from "./stock.ts";

/** The places of one call: one of each bound. */
export class Pass {
  readonly #places: readonly (readonly [Stock, Place, Arrivals | undefined])[];
  readonly #onChange: () => void;
  readonly #onEnd: () => void;
  #state: "unused" | "running" | "ended" = "unused";

  /** `onChange` hears of each place that is given back, and `onEnd` of the last. */
  constructor(
    stocks: readonly Stock[],
    arrivals: readonly (Arrivals | undefined)[],
    onChange: () => void,
    onEnd: () => void,
  ) {
    this.#places = stocks.map((stock, index) => [stock, stock.take(), arrivals[index]]);
    this.#onChange = onChange;
    this.#onEnd = onEnd;
  }

  /** False if the call has been held up for so long that others may have taken its places over. */
  get isValid(): boolean {
    const now = Date.now();
    return this.#places.every(([, { until }]) => until > now);
  }

  /** Resolves once all of its places are free. */
  async ready(): Promise<void> {
    const from = Math.max(...this.#places.map(([, place]) => place.from));
    while (Date.now() < from) await setTimeout(from - Date.now());
  }

  /** A call that keeps the places for as long as it needs them, also if it is given up on. */
  around(call: (input: unknown) => unknown): typeof call {
    return async (input) => {
      this.#state = "running";
      const { make, ended } = followCall(
        this.#places.map(([stock, place, arrivals]) => ({
          arrivals,
          giveBack: () => {
            stock.giveBack(place, true);
            this.#onChange();
          },
        })),
      );
      try {
        return await make(() => call(input));
      } finally {
        ended();
        this.#end();
      }
    };
  }

  /** Gives the places back, unless a call was made in them. */
  drop(): void {
    if (this.#state !== "unused") return;
    for (const [stock, place] of this.#places) stock.giveBack(place, false);
    this.#end();
  }

  #end(): void {
    this.#state = "ended";
    this.#onEnd();
    this.#onChange();
  }
}
