// A pipeline as plain data, and what its functions compute. Every value is a text that tells how it came about.
import { createHash } from "node:crypto";

/** A stage or callback. Its index in `Program.stages` says which it truly is, whatever its name becomes. */
export interface Stage {
  name: string;
  renamedFrom?: string;
  isCallback: boolean;
  /** It fails on half of all inputs, until it is fixed. */
  isPicky: boolean;
  /** It has this need only while `job()` would allow it: see `needOf`. */
  needs?: number | Source;
}

export type Source = "runInput" | "previous";

/** An item. A correction changes `revision`, and a list's key is `name`. */
export interface Member {
  name: string;
  revision: number;
}

export interface ListShape {
  kind: "list";
  /** Without members, the list's one item is its input. */
  members?: Member[];
  /** Whether the items' content depends on the list's input. */
  usesInput: boolean;
  hasKey: boolean;
  bound: number;
  tolerate?: number;
}

/** The children of a `paginate` are its fetch and its body. */
export interface LoopShape {
  kind: "loop" | "paginate";
  /** Without it, there is one round, on the loop's own input. */
  rounds?: number;
}

export type Shape =
  | { kind: "use"; stage: number }
  | { kind: "map"; salt: number; forgets: boolean }
  | { kind: "if" | "provide"; salt: number }
  /** Taps that are `likeTap` another come from one factory, and share its words. */
  | { kind: "tap"; likeTap?: number }
  | { kind: "pipe" | "sequence" | "all" | "orElse" | "onFailure" | "saga" | "sleepUntil" | Source }
  /** The last child of these is a use that cleans up, which never fails. An `undo` outside a saga is left out. */
  | { kind: "undo" | "resource" }
  | { kind: "retry"; isPaced?: boolean }
  | LoopShape
  | ListShape;

/** A node keeps its id through edits. The product never sees it. */
export type Node = Shape & { id: number; children: Node[] };

export interface Program {
  stages: Stage[];
  root: Node;
}

export const INPUT = "|in";
export const PREVIOUS = "|earlier";
export const ATTEMPTS = 2;

export const hash = (text: string) => createHash("md5").update(text).digest().readUInt32BE();
export const walk = (node: Node): Node[] => [node, ...node.children.flatMap(walk)];

// A value is "items|history". No function drops the items, so the work of different items never looks alike.
function derive(input: string, describe: (history: string) => string): string {
  const [items, history] = input.split("|");
  const text = describe(history);
  return `${items}|${text.length > 40 ? hash(text).toString(36) : text}`;
}

export const stageOutput = (stage: number, config: number | undefined, input: string, need?: string) =>
  derive(
    need ? joined([input, need]) : input,
    (past) => `s${stage}${config === undefined ? "" : `@${config}`}(${past})`,
  );
export const isRejected = (stage: number, input: string) => hash(`${stage}${input}`) % 2 === 0;
export const mapped = ({ salt, forgets }, input: string) => derive(input, (past) => `m${salt}(${forgets ? "" : past})`);
export const passes = (salt: number, input: string) => hash(`${salt}${input}`) % 2 === 0;
export const recovered = (input: string) => derive(input, (history) => `recovered(${history})`);
export const joined = (parts: string[], items = keyOf(parts[0])) =>
  derive(`${items}|`, () => `[${parts.join().replaceAll("|", ":")}]`);

export function itemsOf({ id, members, usesInput }: Node & ListShape, input: string): string[] {
  const [items, history] = input.split("|");
  return (
    members?.map(({ name, revision }) => `${items}/${id}${name}|r${revision}${usesInput ? history : ""}`) ?? [input]
  );
}

export const keyOf = (item: string) => item.split("|")[0];

export function listOutput({ members }: ListShape, succeeded: string[], failed: string[]): string {
  const parts = [...succeeded, ...failed.map(recovered)];
  return members ? joined(parts, keyOf(parts[0]).replace(/\/[^/]*$/, "")) : parts[0];
}

// A round is marked as an item is, with its number in place of a name.
const roundIn = (value: string) => Number(/#(\d+)\|/.exec(value)[1]);

export const firstRound = ({ id, rounds }: Node & LoopShape, input: string) =>
  rounds ? input.replace("|", `/${id}#0|`) : input;
export const nextRound = ({ rounds }: LoopShape, output: string) =>
  rounds ? output.replace(/#\d+\|/, `#${roundIn(output) + 1}|`) : output;
export const isOver = ({ rounds }: LoopShape, next: string) => !rounds || roundIn(next) >= rounds;
export const loopOutput = ({ rounds }: LoopShape, values: string[]) =>
  rounds ? joined(values, keyOf(values[0]).replace(/\/[^/]*$/, "")) : values[0];

export const cleanerOf = (node: Node) => (["undo", "resource"].includes(node.kind) ? node.children.at(-1) : undefined);

/** The uses that are certain to have finished once a node has. */
function certainIn(node: Node): Node[] {
  if (node.kind === "use") return [node];
  const isCertain = ["pipe", "sequence", "all", "provide", "retry", "saga", "undo", "resource"].includes(node.kind);
  return isCertain ? node.children.filter((child) => child !== cleanerOf(node)).flatMap(certainIn) : [];
}

/** What a stage needs. Another stage must have one use, which comes before each use of this one. */
export function needOf({ stages, root }: Program, stage: number): Stage["needs"] {
  const { needs } = stages[stage];
  if (typeof needs !== "number") return needs;
  const usesOf = (wanted: number) => walk(root).filter((node) => node.kind === "use" && node.stage === wanted);
  const [source, ...others] = usesOf(needs);
  const inOrder = walk(root).filter(({ kind }) => ["pipe", "sequence", "paginate", "resource"].includes(kind));
  const follows = (use: Node) =>
    inOrder.some(({ children }) => {
      const before = children.findIndex((child) => certainIn(child).includes(source));
      return before >= 0 && before < children.findIndex((child) => walk(child).includes(use));
    });
  return others.length === 0 && usesOf(stage).length > 0 && usesOf(stage).every(follows) ? needs : undefined;
}

/** The program on one line, for the message of a failed case. */
export function print({ stages, root }: Program, node = root): string {
  const { id, kind, children, ...rest } = node;
  const inside = children.map((child) => print({ stages, root }, child));
  if (node.kind === "use") {
    const { name, renamedFrom, isCallback, isPicky } = stages[node.stage];
    const need = needOf({ stages, root }, node.stage);
    return `${name}${renamedFrom ? `<${renamedFrom}` : ""}${isCallback ? "?" : ""}${isPicky ? "!" : ""}${need === undefined ? "" : `+${need}`}:${id}`;
  }
  const details = JSON.stringify(rest).replace(/"|name":|,"revision":/g, "");
  return `${kind}:${id}${details === "{}" ? "" : details}${inside.length > 0 ? `(${inside.join(", ")})` : ""}`;
}
