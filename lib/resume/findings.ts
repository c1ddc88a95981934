// What one pass over a run has found, and what it has decided.

import type { StageError } from "../pipeline/errors.ts";
import { isNamed } from "../pipeline/kinds.ts";
import type { Site } from "../pipeline/site.ts";
import { type Amendment, type Amendments, isKept } from "../store/amendments.ts";
import type { Entry, ItemPath } from "../store/entries.ts";
import type { Acceptance, ResumeProblem } from "../store/runs.ts";
import type { StoredItem } from "../store/stored-run.ts";

/** For how many items, or outside lists how many times, a step would be reused and run. */
export interface Tally {
  reused: number;
  run: number;
  /** Whether a call of it has ended without a result, its result has been set aside, or it is an undo that is owed. */
  tried?: "failed" | "setAside" | "owed";
  /** It is in a loop that may have more rounds, a list whose items are not known yet, or a saga that may begin again. */
  ahead?: "rounds" | "items" | "attempt";
  problem?: ResumeProblem;
}

/** A piece of finished work that a problem is about. */
export interface Finished {
  readonly item: StoredItem;
  readonly id: string;
  /** Absent if the code no longer has it. */
  readonly site?: Site;
}

/** The problems that the results of accepted work can cause by themselves. Any other comes of a further edit. */
const CONSEQUENCES: ReadonlySet<ResumeProblem["reason"]> = new Set(["input", "route", "handled", "error"]);

/** The path of the item that some work is for, without the rounds of its loops. */
function listItemOf({ item: { run, path }, id }: Finished): string {
  const step = run.steps.get(id);
  const scopes = [...(step ? run.listsAround(step) : []), id];
  return path.filter((_, depth) => run.steps.get(scopes[depth] ?? id)?.kind !== "loop").join(".");
}

/** Collects findings. */
export class Findings {
  readonly amendments: Amendments;
  readonly tallies = new Map<Site, Tally>();
  readonly accepted = new Map<string, Acceptance>();
  /** The steps of which an earlier execution may still be making a call. */
  readonly running = new Set<string>();
  /** By key and then by stored id: how strongly that step's entries have the inputs that this one gets. */
  readonly votes = new Map<string, Map<string, number>>();
  /** The work that a repair has set aside. */
  readonly repaired: (readonly [ItemPath, string])[] = [];
  /** The error that the run is sure to end in. */
  failsWith: StageError | undefined;
  readonly #steps: Record<string, Record<string, Amendment>>;
  readonly #problems = new Map<string, { problem: ResumeProblem; items: Set<string> }>();
  readonly #accept: ReadonlySet<string>;
  readonly #acceptedBefore: readonly Acceptance[];
  readonly #execution: number;

  /** `execution` is the one that would resume the run. */
  constructor(
    earlier: Amendments,
    accept: readonly string[],
    acceptedBefore: readonly Acceptance[],
    execution: number,
  ) {
    this.#steps = structuredClone(earlier.steps);
    this.amendments = { aliases: {}, steps: this.#steps };
    this.#accept = new Set(accept);
    this.#acceptedBefore = acceptedBefore;
    this.#execution = execution;
  }

  get problems(): ResumeProblem[] {
    return [...this.#problems.values()].map(({ problem, items: { size } }) =>
      size > 1
        ? { ...problem, message: `${problem.message.replace(/\.?$/, ".")} That affects ${size} items.` }
        : problem,
    );
  }

  tally(site: Site): Tally {
    const tally = this.tallies.get(site) ?? { reused: 0, run: 0 };
    this.tallies.set(site, tally);
    return tally;
  }

  vote(site: Site, id: string, weight: number): void {
    const votes = this.votes.get(site.key) ?? new Map<string, number>();
    this.votes.set(site.key, votes.set(id, (votes.get(id) ?? 0) + weight));
  }

  amend(path: ItemPath, id: string, change: Amendment): void {
    const key = path.join(".");
    this.#steps[key] ??= {};
    this.#steps[key][id] = { ...this.#steps[key][id], ...change };
  }

  /** Begins a new generation of a step, for a repair. */
  repair(path: ItemPath, id: string): void {
    this.amend(path, id, { generation: this.#execution });
    this.repaired.push([path, id]);
  }

  /** Whether the caller has accepted whatever is wrong with a step. */
  accepts(site: Site | undefined): boolean {
    return site !== undefined && (this.#accept.has(site.key) || (isNamed(site) && this.#accept.has(site.name)));
  }

  accept({ reason, step }: ResumeProblem): void {
    this.accepted.set(`${reason} ${step}`, { reason, step, execution: this.#execution });
  }

  /** Whether an earlier resume has accepted a problem with some finished work. */
  isKept({ item, id }: Finished): boolean {
    const entry: Entry | undefined = item.entries[id];
    return entry !== undefined && isKept(this.amendments, id, item.path, entry);
  }

  #wasAccepted({ reason, step }: ResumeProblem, finished: Finished): boolean {
    const isSame = (earlier: Acceptance): boolean => earlier.reason === reason && earlier.step === step;
    return this.isKept(finished) && (CONSEQUENCES.has(reason) || this.#acceptedBefore.some(isSame));
  }

  /** Reports a problem with finished work, unless that is accepted now or has been before. */
  object(problem: ResumeProblem, finished: Finished, cause?: Site): void {
    const { id, site } = finished;
    if (this.#accept.has(problem.step) || this.accepts(site) || this.accepts(cause)) {
      this.accept(problem);
      this.amend([], id, { kept: this.#execution });
    } else if (!this.#wasAccepted(problem, finished)) {
      const key = `${problem.reason} ${problem.step} ${problem.from}`;
      const known = this.#problems.get(key) ?? { problem, items: new Set<string>() };
      this.#problems.set(key, known);
      known.items.add(listItemOf(finished));
      const blamed = cause ?? site;
      if (blamed) this.tally(blamed).problem ??= problem;
    }
  }
}
