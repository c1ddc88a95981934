// A loop, or a list of sagas, logs its steps again and again. Only the first few lines of each kind are news.
import type { Job } from "../../pipeline/job.ts";
import { has } from "../../pipeline/kinds.ts";
import { walk } from "../../pipeline/node.ts";
import { ancestors, outline, type Site } from "../../pipeline/site.ts";
import type { EventLine } from "./log-lines.ts";

const MOST_ALIKE = 3;

/** Counts the lines of the steps in loops and sagas. */
export class Repeats {
  /** The labels of the loops and sagas, and of the steps in them. */
  readonly #relayed: ReadonlySet<string>;
  readonly #counts = new Map<string, number>();

  constructor({ pipeline }: Job) {
    const sites = walk(outline(pipeline.node)) as Site[];
    const relayed = sites.filter((site) => [site, ...ancestors(site)].some((scope) => has(scope, "relayed")));
    this.#relayed = new Set(relayed.map(({ label }) => label));
  }

  /** Whether an event is worth a line. */
  isNews({ run, stage = "", item, event }: EventLine): boolean {
    return !item || !this.#relayed.has(stage) || this.#isAmongFirst(JSON.stringify([run, stage, event]));
  }

  /** Whether a sleep is worth a line. A history does not say which round it is for. */
  isNewSleep(state: string): boolean {
    return this.#relayed.size === 0 || this.#isAmongFirst(state);
  }

  /** Whether an execution has not paused in this way before, nor more than a few others. */
  isNewPause(executionArn: string, words: string): boolean {
    return this.#isAmongFirst(executionArn + words, 1) && this.#isAmongFirst(words);
  }

  #isAmongFirst(key: string, most = MOST_ALIKE): boolean {
    const count = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, count);
    return count <= most;
  }
}
