// Finds, for each step of the code, the step of the run that it is.
import { has, isNamed, traitsOf } from "../pipeline/kinds.ts";
import { type NamedSite, nameOf, type Site } from "../pipeline/site.ts";
import { type Layout, type StoredStep, storedName, UNKNOWN_CONFIG } from "../store/layout.ts";
import { keepsEntries, layoutOf } from "./describe.ts";

/** What the code and the record alone do not show. */
export interface Hints {
  /** By key, the stored step whose entries have the inputs that this one gets. */
  readonly pins?: ReadonlyMap<string, string>;
  /** Whether a use keeps its work though `provide` now gives it another config. */
  readonly acceptsConfig?: (site: Site) => boolean;
}

/** Which step is which. */
export interface Matching {
  /** The stored id of each step that the run has met, by key. */
  readonly ids: ReadonlyMap<string, string>;
  /** For a tap, all that look just as much like one stored tap, itself included, if there are several. */
  readonly twins: ReadonlyMap<Site, readonly Site[]>;
  /** By the stored id of a removed tap, a new one in another list that looks like it. */
  readonly movedTaps: ReadonlyMap<string, Site>;
  /** By the stored id of a tap that has just been removed, a remaining one that might as well be it. */
  readonly survivors: ReadonlyMap<string, Site>;
}

/** A step of the code or of the run, with what lies around it. */
interface Step extends StoredStep {
  readonly order: number;
  /** The innermost list around it, and how many there are. */
  readonly list?: string;
  readonly depth: number;
  /** The kinds of the scopes around it. */
  readonly scopes: string;
  /** The names of the named steps on either side. */
  readonly before?: string;
  readonly after?: string;
  /** For a tap or sleep, the ids of the named step before it and of those in its branch. */
  readonly follows?: string;
  readonly companions: readonly string[];
  /** The ids of the named steps inside it, and how many scopes of its own kind are. */
  readonly members: readonly string[];
  readonly nesting: number;
  /** The words of the taps and handlers inside it. */
  readonly innerWords: readonly string[];
}

type Score = (step: Step, old: Step) => number;

const PINNED = 1000;
const LAST_RESORT = 0.25;
const ALIKE = 0.5;
const SAME_WORDS = 13;

function stepsOf(layout: Layout, nameFor: (step: StoredStep) => string = storedName): Step[] {
  const kinds = new Map(layout.map(({ id, kind }) => [id, kind]));
  const lists = new Set(layout.filter((step) => has(step, "itemized")).map(({ id }) => id));
  const names = layout.map((step) => (has(step, "named") && !step.gone ? nameFor(step) : undefined));
  return layout.map((step, order) => {
    const around = step.within?.filter((id) => lists.has(id)) ?? [];
    const inside = has(step, "named") ? [] : layout.filter(({ within }) => within?.includes(step.id));
    const branch = has(step, "named") ? undefined : step.branch;
    const inBranch = branch
      ? layout.filter((other) => other.gone === step.gone && other.branch?.startsWith(branch))
      : [];
    return {
      ...step,
      order,
      list: around.at(-1),
      depth: around.length,
      scopes: (step.within ?? []).map((id) => kinds.get(id)).join(),
      before: names.findLast((name, at) => name && at < order),
      after: names.find((name, at) => name && at > order),
      ...step.between,
      follows: layout.findLast((_, at) => names[at] && at < order)?.id,
      companions: inBranch.filter((other) => has(other, "named")).map(({ id }) => id),
      members: inside.filter((inner) => has(inner, "named")).map(({ id }) => id),
      nesting: inside.filter(({ kind }) => kind === step.kind).length,
      innerWords: [...new Set(inside.flatMap(({ words }) => words?.split(" ") ?? []))],
    };
  });
}

/** The share of all their elements that two sets have in common. */
function overlap(a: readonly unknown[], b: readonly unknown[]): number {
  const shared = a.filter((element) => b.includes(element)).length;
  return shared && shared / (a.length + b.length - shared);
}

function sharedNeighbours(step: Step, old: Step): number {
  return (step.before === old.before ? 2 : 0) + (step.after === old.after ? 1 : 0);
}

function likeness(step: Step, old: Step): number {
  return old.words === undefined ? ALIKE : overlap(step.words?.split(" ") ?? [], old.words.split(" "));
}

/** Whether two steps lie under different keys of records of branches. */
export function isOtherBranch(step: StoredStep, old: StoredStep): boolean {
  return step.keys !== undefined && old.keys !== undefined && step.keys !== old.keys;
}

class Matcher {
  readonly ids = new Map<string, string>();
  readonly #sites: ReadonlyMap<string, Site>;
  readonly #steps: readonly Step[];
  readonly #old: readonly Step[];
  readonly #hints: Hints;

  constructor(sites: readonly Site[], layout: Layout, hints: Hints) {
    this.#sites = new Map(sites.filter(keepsEntries).map((site) => [site.key, site]));
    // A neighbour that has been renamed is still the same neighbour.
    const known = new Set(layout.filter((step) => has(step, "named") && !step.gone).map(storedName));
    this.#steps = stepsOf(layoutOf(sites), ({ id }) => {
      const { name, formerNames } = this.#sites.get(id) as NamedSite;
      return [name, ...formerNames].find((one) => known.has(one)) ?? name;
    });
    this.#old = stepsOf(layout);
    this.#hints = hints;
  }

  run(): Matching {
    // A list is known by the stages in it, and a stage keeps its work only in the same list. So stages go twice.
    const named = this.#steps.filter((step) => has(step, "named"));
    this.#assign(named, (step, old) => this.#asUse(step, old, this.#hints.pins?.get(step.list ?? "")));
    const lists = this.#steps.filter((step) => has(step, "itemized"));
    for (const depth of new Set(lists.map((list) => list.depth).sort((a, b) => a - b))) {
      this.#assign(
        lists.filter((list) => list.depth === depth),
        (step, old) => this.#asScope(step, old),
      );
    }
    for (const { id } of named) this.ids.delete(id);
    this.#assign(named, (step, old) => (this.#inSameList(step, old) ? this.#asUse(step, old, old.list) : 0));
    const others = this.#steps.filter((step) => !has(step, "named") && !has(step, "itemized"));
    this.#assign(others, (step, old) => this.#asScope(step, old));
    return { ids: this.ids, twins: this.#twins(), movedTaps: this.#movedTaps(), survivors: this.#survivors() };
  }

  /** Makes the best matches first. A score of 0 is no match, and position decides only between equals. */
  #assign(steps: readonly Step[], score: Score): void {
    const taken = new Set(this.ids.values());
    const pairs = steps.flatMap((step) =>
      this.#old.flatMap((old) => {
        const points = taken.has(old.id) ? 0 : score(step, old);
        const pinned = this.#hints.pins?.get(step.id) === old.id ? PINNED : 0;
        return points > 0 ? [{ step, old, points: points + pinned - (old.gone ? points / 2 : 0) }] : [];
      }),
    );
    pairs.sort((a, b) => b.points - a.points || a.step.order - b.step.order || a.old.order - b.old.order);
    for (const { step, old } of pairs) {
      if (this.ids.has(step.id) || taken.has(old.id)) continue;
      this.ids.set(step.id, old.id);
      taken.add(old.id);
    }
  }

  #inSameList(step: Step, old: Step): boolean {
    return step.list === undefined
      ? old.list === undefined
      : old.list !== undefined && this.ids.get(step.list) === old.list;
  }

  #asUse(step: Step, old: Step, list: string | undefined): number {
    const site = this.#sites.get(step.id) as Site;
    if (!isNamed(site) || !has(old, "named") || step.depth !== old.depth) return 0;
    // A rename that is rolled back has no `renamedFrom`, but the id has kept the first name.
    if (![site.name, ...site.formerNames].includes(storedName(old)))
      return site.name === nameOf(old.id) && step.config === old.config ? LAST_RESORT : 0;
    // Format 1 did not store what lies around a use, so its number is all that there is to go by.
    if (old.config === UNKNOWN_CONFIG) return 1 + (step.id === old.id ? 1 : 0) + (list === old.list ? 2 : 0);
    const sameConfig = step.config === old.config;
    if (!sameConfig && (!this.#hints.acceptsConfig?.(site) || isOtherBranch(step, old))) return 0;
    const sameSide = step.alternativeOf?.length === old.alternativeOf?.length;
    const signs = [
      step.after === old.after,
      step.before === old.before,
      step.scopes === old.scopes,
      step.keys === old.keys,
      sameSide,
    ];
    return [...signs, list === old.list, sameConfig].reduce((points, holds, bit) => points + (holds ? 2 << bit : 0), 1);
  }

  #asScope(step: Step, old: Step): number {
    if (step.kind !== old.kind || step.role !== old.role) return 0;
    const neighbours = sharedNeighbours(step, old);
    if (old.between) return step.members.length === 0 ? neighbours : 0;
    if (!this.#inSameList(step, old)) return 0;
    if (traitsOf(step).children === "none") return this.#asLeaf(step, old, neighbours);
    const members = step.members.map((key) => this.ids.get(key) ?? "");
    // With no stage inside that the run has met, its taps say more than its neighbours do.
    const isUnmet = members.every((id) => id === "");
    const taps = isUnmet ? overlap(step.innerWords, old.innerWords) : 0;
    // A loop's rounds are work even without a stage, and stay its own when it gets one.
    const isBare = old.members.length === 0 && (step.kind === "loop" ? isUnmet : members.length === 0);
    const shared = isBare
      ? Math.max(taps, neighbours / 3)
      : overlap(members, old.members) || Math.max(has(step, "itemized") ? taps : 0, this.#byNames(step, old));
    // Its rounds would void the work of a step that it has taken in.
    if (has(step, "repeats") && (shared < 1 || old.gone)) return 0;
    // What a list holds is stored under the ids of its stages, so taking over another list's journal does no harm.
    if (shared === 0 && step.kind !== "each") return 0;
    const alike = likeness(step, old) + 8 * taps;
    return 16 * shared + 4 * alike + (step.nesting === old.nesting ? 2 : 0) + (1 + neighbours) / 4;
  }

  /** A stage that has got another config has no match, but still tells which list, loop or saga it is in. */
  #byNames(step: Step, old: Step): number {
    if (!["each", "loop", "saga", "undo"].includes(step.kind)) return 0;
    const taken = new Set(this.ids.values());
    const left = this.#old
      .filter(({ id, gone }) => old.members.includes(id) && !gone && !taken.has(id))
      .map(storedName);
    const sites = step.members.filter((key) => !this.ids.has(key)).map((key) => this.#sites.get(key) as Site);
    const names = sites.filter(isNamed).flatMap(({ name, formerNames }) => [name, ...formerNames]);
    return LAST_RESORT * overlap([...new Set(names)], [...new Set(left)]);
  }

  /** A loop that builds branches gives their taps the same words and neighbours' names, so the uses around them decide. */
  #asLeaf(step: Step, old: Step, neighbours: number): number {
    const companions = step.companions.map((key) => this.ids.get(key) ?? "");
    const shared = overlap(companions, old.companions);
    const place = 4 * shared + (old.follows && this.ids.get(step.follows ?? "") === old.follows ? 0.5 : 0);
    if (step.words === undefined) return neighbours && neighbours + place;
    const alike = likeness(step, old);
    if (alike < 1) return alike >= ALIKE && neighbours > 0 ? 8 * alike + neighbours + place : 0;
    const isRepeated = this.#old.some((other) => other !== old && other.words === old.words);
    if (isRepeated && this.#replacesBranch(step, old)) return 0;
    return SAME_WORDS + neighbours + place;
  }

  /** Whether one lies in a branch whose stages are all new, and the other in one whose stages are all gone. */
  #replacesBranch({ companions }: Step, { companions: former }: Step): boolean {
    const taken = new Set(this.ids.values());
    const hasStayed = companions.some((key) => this.ids.has(key)) || former.some((id) => taken.has(id));
    return companions.length > 0 && former.length > 0 && !hasStayed;
  }

  #survivors(): Map<string, Site> {
    const survivors = new Map<string, Site>();
    const taken = new Set(this.ids.values());
    const removed = this.#old.filter(({ id, kind, gone, words }) => kind === "tap" && words && !gone && !taken.has(id));
    for (const step of this.#steps.filter(({ kind }) => kind === "tap")) {
      const own = this.#old.find(({ id }) => id === this.ids.get(step.id));
      const isRival = (old: Step): boolean => !!own && this.#asScope(step, old) === this.#asScope(step, own);
      for (const { id } of removed.filter(isRival)) survivors.set(id, this.#sites.get(step.id) as Site);
    }
    return survivors;
  }

  #twins(): Map<Site, Site[]> {
    const twins = new Map<Site, Site[]>();
    const taps = this.#steps.filter(({ kind }) => kind === "tap");
    for (const step of taps) {
      const old = this.#old.find(({ id }) => id === this.ids.get(step.id));
      const alike = old ? taps.filter((other) => this.#asScope(other, old) === this.#asScope(step, old)) : [];
      const sites = alike.map(({ id }) => this.#sites.get(id) as Site);
      if (sites.length > 1) for (const site of sites) twins.set(site, sites);
    }
    return twins;
  }

  #movedTaps(): Map<string, Site> {
    const movedTaps = new Map<string, Site>();
    const taps = this.#steps.filter(({ kind }) => kind === "tap");
    const taken = new Set(this.ids.values());
    for (const old of this.#old.filter(({ id, kind }) => kind === "tap" && !taken.has(id))) {
      const moved = taps.find(
        (step) => !this.ids.has(step.id) && !this.#inSameList(step, old) && likeness(step, old) === 1,
      );
      if (moved) movedTaps.set(old.id, this.#sites.get(moved.id) as Site);
    }
    return movedTaps;
  }
}

/** Matches the steps of some code with those that a run has met. */
export function matchSteps(sites: readonly Site[], layout: Layout, hints: Hints = {}): Matching {
  return new Matcher(sites, layout, hints).run();
}

/** Gives each step its stored id. One that the run has not met gets its key, marked with `execution` if that is taken. */
export function storedIds({ ids }: Matching, layout: Layout, execution: number): (site: Site) => string {
  const taken = new Set(layout.map(({ id }) => id));
  return ({ key }) => ids.get(key) ?? (taken.has(key) ? `${key}@${execution}` : key);
}
