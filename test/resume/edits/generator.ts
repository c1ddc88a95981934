// Random programs, and random edits of them.
import { cleanerOf, hash, type Node, type Program, type Shape, type Stage, walk } from "./program.ts";

/** The same numbers for the same seed. */
export class Dice {
  #rolls = 0;
  readonly #seed: string;

  constructor(seed: string) {
    this.#seed = seed;
  }

  below = (limit: number) => hash(`${this.#seed}/${this.#rolls++}`) % limit;
  oneIn = (odds: number) => this.below(odds) === 0;
  pick = <T>(choices: readonly T[]): T => choices[this.below(choices.length || 1)];
  some = <T>(least: number, most: number, make: (index: number) => T) =>
    Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));

  /** Moves one element to another place. */
  move(list: unknown[]): void {
    const from = this.below(list.length);
    const to = (from + 1 + this.below(list.length - 1)) % list.length;
    list.splice(to, 0, ...list.splice(from, 1));
  }
}

const GROUPS = ["pipe", "sequence", "all"];
const SOURCES = ["runInput", "previous"] as const;
const WRAPPERS = [
  "retry",
  "orElse",
  "onFailure",
  "list",
  "provide",
  "loop",
  "paginate",
  "saga",
  "undo",
  "resource",
] as const;

/** Writes a program, and then edits it. */
export class Author {
  readonly program: Program;
  readonly #dice: Dice;
  /** The stages that undo or release, which have no other use. */
  readonly #cleaners = new Set<number>();
  #ids = 0;

  constructor(dice: Dice) {
    this.#dice = dice;
    this.program = { stages: [], root: this.#node({ kind: "pipe" }) };
    this.program.root.children.push(...dice.some(1, 2, () => this.#tree(1 + dice.below(3))), this.#use());
  }

  /** Makes one edit, and gives its name. */
  edit(): string {
    for (;;) {
      const [name, apply] = this.#dice.pick(Object.entries(this.#edits));
      if (apply()) return name;
    }
  }

  #node(shape: Shape, ...children: Node[]): Node {
    return { ...shape, id: this.#ids++, children };
  }

  #use(isHandled = false): Node {
    const { stages } = this.program;
    const dice = this.#dice;
    const known = dice.below(stages.length || 1);
    if (stages[known] && !this.#cleaners.has(known) && dice.oneIn(4)) return this.#node({ kind: "use", stage: known });
    const isCallback = dice.oneIn(8);
    const needs = !isCallback && dice.oneIn(4) ? this.#need(stages.length) : undefined;
    stages.push({ name: `s${stages.length}`, isCallback, isPicky: isHandled && dice.oneIn(2), needs });
    return this.#node({ kind: "use", stage: stages.length - 1 });
  }

  #need(stage: number): Stage["needs"] {
    const dice = this.#dice;
    return stage === 0 || dice.oneIn(4) ? dice.pick(SOURCES) : dice.below(stage);
  }

  #cleaner(): Node {
    const { stages } = this.program;
    this.#cleaners.add(stages.length);
    stages.push({ name: `s${stages.length}`, isCallback: false, isPicky: false });
    return this.#node({ kind: "use", stage: stages.length - 1 });
  }

  #map = () => this.#node({ kind: "map", salt: this.#ids, forgets: this.#dice.oneIn(4) });
  #tap = () => this.#node({ kind: "tap" });
  #reading = () => this.#node({ kind: this.#dice.pick([...SOURCES, "sleepUntil"] as const) });

  #tree(depth: number, isHandled = false): Node {
    const dice = this.#dice;
    if (depth === 0) return dice.oneIn(4) ? dice.pick([this.#map, this.#tap, this.#reading])() : this.#use(isHandled);
    const child = (handles = false) => this.#tree(dice.oneIn(3) ? 0 : depth - 1, isHandled || handles);
    const kind = dice.pick(["pipe", "pipe", "sequence", "all", "if", "list", "list", ...WRAPPERS] as const);
    if (kind === "if") return this.#node({ kind, salt: this.#ids }, child(), child());
    if (kind !== "pipe" && kind !== "sequence" && kind !== "all") return this.#wrap(kind, child, true);
    return this.#node({ kind }, ...dice.some(2, 3, () => child()));
  }

  #wrap(kind: (typeof WRAPPERS)[number], child: (handles?: boolean) => Node, hasMembers: boolean): Node {
    const dice = this.#dice;
    if (kind === "provide") return this.#node({ kind, salt: dice.below(3) }, child());
    if (kind === "retry") return this.#node({ kind, isPaced: dice.oneIn(2) }, child());
    if (kind === "undo") return this.#node({ kind }, child(), this.#cleaner());
    if (kind === "saga" && hasMembers) {
      const undoable = this.#wrap("undo", () => this.#use(), true);
      return this.#node({ kind }, this.#node({ kind: "pipe" }, undoable, child()));
    }
    const rounds = hasMembers ? 2 + dice.below(2) : undefined;
    if (kind === "loop") return this.#node({ kind, rounds }, child());
    if (kind === "paginate" || kind === "resource") {
      const parts = dice.oneIn(4) ? [child(), this.#tree(0)] : [this.#tree(0), child()];
      return kind === "paginate"
        ? this.#node({ kind, rounds }, ...parts)
        : this.#node({ kind }, ...parts, this.#cleaner());
    }
    if (kind === "orElse") return this.#node({ kind }, child(true), this.#tree(dice.below(2)));
    if (kind !== "list") return this.#node({ kind }, child(kind === "onFailure"));
    const hasKey = dice.oneIn(2);
    const member = (index: number) => ({ name: !hasKey && dice.oneIn(6) ? "a" : "abc"[index], revision: 0 });
    const members = hasMembers ? dice.some(2, 3, member) : undefined;
    const tolerate = dice.oneIn(4) ? 1 + dice.below(2) : undefined;
    const shape = { kind, members, hasKey, tolerate, usesInput: dice.oneIn(2), bound: 1 + dice.below(3) };
    return this.#node(shape, child(tolerate !== undefined));
  }

  /** An edit of a random node below the root. It does not apply if no node fits. */
  #on(fits: (node) => unknown, change: (node, replace: (other: Node) => void) => unknown): () => boolean {
    return () => {
      const nodes = walk(this.program.root);
      const cleaners = nodes.map(cleanerOf);
      const node = this.#dice.pick(nodes.filter((one) => !cleaners.includes(one) && fits(one)));
      const siblings = nodes.find(({ children }) => children.includes(node))?.children;
      const replace = (other: Node) => {
        if (siblings) siblings[siblings.indexOf(node)] = other;
        else this.program.root = other;
      };
      if (node) change(node, replace);
      return node !== undefined;
    };
  }

  #insert(make: () => Node): () => boolean {
    const dice = this.#dice;
    return this.#on(Boolean, (node, replace) => {
      const group = GROUPS.includes(node.kind) ? node : this.#node({ kind: dice.pick(GROUPS) } as Shape, node);
      group.children.splice(dice.below(group.children.length + 1), 0, make());
      if (group !== node) replace(group);
    });
  }

  get #edits(): Record<string, () => boolean> {
    const dice = this.#dice;
    const { stages } = this.program;
    const is = (kind: string) => (node) => node.kind === kind;
    const isGroup = ({ kind, children }) => GROUPS.includes(kind) && children.length > 1;
    const resalt = (node) => Object.assign(node, { salt: this.#ids++ });
    const rename = (tells: boolean) =>
      this.#on(
        (node) => node.kind === "use" && stages[node.stage].name.startsWith("s"),
        ({ stage }) =>
          Object.assign(stages[stage], { name: `n${stage}`, renamedFrom: tells ? `s${stage}` : undefined }),
      );
    const wrap = (kind: (typeof WRAPPERS)[number]) =>
      this.#on(Boolean, (node, replace) => replace(this.#wrap(kind, () => node, dice.oneIn(2))));
    const unwrap = (kind: string) =>
      this.#on(is(kind), ({ children }, replace) =>
        replace(
          ["paginate", "resource"].includes(kind) ? this.#node({ kind: "pipe" }, ...children.slice(0, 2)) : children[0],
        ),
      );
    // Takes a step from beside a scope into it, or from the end of a scope out of it.
    const isScope = ({ kind }) => ["loop", "paginate", "saga", "resource"].includes(kind);
    const bodyOf = ({ children }) => Math.min(1, children.length - 1);
    const followsScope = (children) => children.findIndex((_, at) => at > 0 && isScope(children[at - 1]));
    const moveIn = this.#on(
      (node) => isGroup(node) && followsScope(node.children) > 0,
      ({ children }) => {
        const at = followsScope(children);
        const [scope, [moved]] = [children[at - 1], children.splice(at, 1)];
        scope.children[bodyOf(scope)] = this.#node({ kind: "pipe" }, scope.children[bodyOf(scope)], moved);
      },
    );
    const moveOut = this.#on(
      (node) => isScope(node) && isGroup(node.children[bodyOf(node)]),
      (node, replace) => replace(this.#node({ kind: "pipe" }, node, node.children[bodyOf(node)].children.pop())),
    );
    const members = (least: number, change: (list) => unknown) =>
      this.#on(
        (node) => node.members?.length >= least,
        (node) => change(node.members),
      );
    return {
      ...Object.fromEntries(WRAPPERS.map((kind) => [`wrap in ${kind}`, wrap(kind)])),
      ...Object.fromEntries(WRAPPERS.map((kind) => [`unwrap ${kind}`, unwrap(kind)])),
      "fix a stage": this.#on(
        (node) => stages[node.stage]?.isPicky,
        ({ stage }) => Object.assign(stages[stage], { isPicky: false }),
      ),
      "insert a stage": this.#insert(() => this.#use()),
      "insert steps": this.#insert(() => this.#tree(1)),
      "insert a map": this.#insert(this.#map),
      "insert a tap": this.#insert(this.#tap),
      "insert a reading": this.#insert(this.#reading),
      "move into a scope": moveIn,
      "move out of a scope": moveOut,
      "change the rounds": this.#on(
        ({ rounds }) => rounds,
        (loop) => Object.assign(loop, { rounds: loop.rounds + dice.pick(loop.rounds > 1 ? [-1, 1] : [1]) }),
      ),
      "change a need": this.#on(
        (node) => node.kind === "use" && !stages[node.stage].isCallback,
        ({ stage }) => Object.assign(stages[stage], { needs: dice.oneIn(3) ? undefined : this.#need(stage) }),
      ),
      remove: this.#on(isGroup, ({ children }) => children.splice(dice.below(children.length), 1)),
      reorder: this.#on(isGroup, ({ children }) => dice.move(children)),
      rename: rename(false),
      "rename with renamedFrom": rename(true),
      "change a map": this.#on(is("map"), resalt),
      "change a test": this.#on(is("if"), resalt),
      "change a tap": this.#on(is("tap"), (_, replace) => replace(this.#tap())),
      "change config": this.#on(is("provide"), resalt),
      "change a bound": this.#on(is("list"), (list) => Object.assign(list, { bound: 1 + (list.bound % 3) })),
      "change a key": this.#on(
        ({ kind, members = [] }) => kind === "list" && new Set(members.map(({ name }) => name)).size === members.length,
        (list) => Object.assign(list, { hasKey: !list.hasKey }),
      ),
      "reorder items": members(2, (list) => dice.move(list)),
      "drop an item": members(2, (list) => list.splice(dice.below(list.length), 1)),
      "add an item": members(0, (list) =>
        list.splice(dice.below(list.length + 1), 0, { name: `x${this.#ids++}`, revision: 0 }),
      ),
      "correct an item": members(1, (list) => dice.pick<{ revision: number }>(list).revision++),
    };
  }
}
