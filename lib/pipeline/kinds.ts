// What each kind of node is. Code that treats several kinds alike asks this table, and never lists them.
import type { NamedNode, Node } from "./node.ts";

interface Traits {
  /** The combinator that makes it, as errors and listings call it. */
  readonly called: string;
  /** How its children run: one after another, side by side, only one of them, or inside it. */
  readonly children: "none" | "inOrder" | "sideBySide" | "oneOf" | "inside";
  /** The kind of entry that it keeps in a run, if any. */
  readonly entry: "call" | "round" | "list" | "sleep" | "mark" | "loop" | "undo" | undefined;
  /** It has a name, by which its work is known. */
  readonly named?: true;
  /** It has a Lambda function. */
  readonly deployed?: true;
  /** It runs its child again and again, in rounds. */
  readonly repeats?: true;
  /** It sees the errors of its first child. */
  readonly catches?: true;
  /** It gives a result in place of its first child's error. */
  readonly fallsBack?: true;
  /** It has a second child, which runs only if the first fails. */
  readonly alternative?: true;
  /** It hands its first child's error, with the error's fields, to a function of the user's. */
  readonly passesError?: true;
  /** It keeps its input while its children run. */
  readonly holds?: true;
  /** It runs a function of its own after its children. */
  readonly concludes?: true;
  /** Step Functions waits on its behalf, for a time that it sets. */
  readonly waits?: true;
  /** It waits for a reply from outside the run. */
  readonly awaitsReply?: true;
  /** It needs states of its own, even inside a list, and so keeps its entry in the table there too. */
  readonly ownStates?: true;
  /** Those states are a relay's, so all the steps in it keep their entries in the table. */
  readonly relayed?: true;
  /** The steps in it keep an entry for each of its items or rounds. */
  readonly itemized?: true;
}

const KINDS = {
  stage: { called: "stage", children: "none", entry: "call", named: true, deployed: true },
  callback: {
    called: "callback",
    children: "none",
    entry: "call",
    named: true,
    deployed: true,
    waits: true,
    awaitsReply: true,
    ownStates: true,
  },
  task: { called: "task", children: "none", entry: "call", named: true, ownStates: true },
  constant: { called: "constant", children: "none", entry: undefined },
  map: { called: "map", children: "none", entry: undefined },
  tap: { called: "tap", children: "none", entry: "mark" },
  sleep: { called: "sleep", children: "none", entry: "sleep", waits: true },
  runInput: { called: "runInput", children: "none", entry: undefined },
  previous: { called: "previous", children: "none", entry: undefined },
  loop: {
    called: "loop",
    children: "inOrder",
    entry: "loop",
    holds: true,
    ownStates: true,
    relayed: true,
    itemized: true,
  },
  saga: { called: "saga", children: "inOrder", entry: "round", holds: true, ownStates: true, relayed: true },
  undo: { called: "undo", children: "inOrder", entry: "undo" },
  chain: { called: "chain", children: "inOrder", entry: undefined },
  sequence: { called: "sequence", children: "inOrder", entry: undefined, holds: true },
  fanout: { called: "all", children: "sideBySide", entry: undefined },
  each: { called: "each", children: "inside", entry: "list", holds: true, ownStates: true, itemized: true },
  choice: { called: "if", children: "oneOf", entry: undefined },
  ifConfig: { called: "ifConfig", children: "oneOf", entry: undefined },
  either: { called: "either", children: "oneOf", entry: undefined },
  provide: { called: "provide", children: "inside", entry: undefined },
  fallback: {
    called: "orElse",
    children: "inOrder",
    entry: "mark",
    catches: true,
    fallsBack: true,
    alternative: true,
    holds: true,
  },
  recover: {
    called: "onFailure",
    children: "inside",
    entry: "call",
    catches: true,
    fallsBack: true,
    passesError: true,
    holds: true,
    concludes: true,
  },
  retry: { called: "withRetry", children: "inside", entry: "round", repeats: true, catches: true },
  poll: {
    called: "poll",
    children: "inside",
    entry: "round",
    repeats: true,
    holds: true,
    concludes: true,
    waits: true,
  },
} as const satisfies Record<Node["kind"], Traits>;

// A `waitFor` is a callback that calls nothing, so the control function runs it.
const WAIT_FOR: Traits = { ...KINDS.callback, called: "waitFor", deployed: undefined };

/** What a named step is to users. */
export type StepKind = NamedNode["kind"] | "waitFor";

type Kind = keyof typeof KINDS;

/** The traits that a kind either has or lacks. */
export type Flag = { [Name in keyof Traits]-?: Traits[Name] extends true | undefined ? Name : never }[keyof Traits];

/** The kinds that have a trait. */
export type KindThat<Name extends Flag> = {
  [K in Kind]: (typeof KINDS)[K] extends Record<Name, true> ? K : never;
}[Kind];

/** Whether a node is a `waitFor`. */
export function isWaitFor(node: { readonly kind: Kind }): boolean {
  return "signal" in node;
}

/** What a named step is to users. */
export function stepKindOf(node: Pick<NamedNode, "kind">): StepKind {
  return isWaitFor(node) ? "waitFor" : node.kind;
}

/** What a node of this kind is. */
export function traitsOf(node: { readonly kind: Kind }): Traits {
  return isWaitFor(node) ? WAIT_FOR : KINDS[node.kind];
}

/** Whether a node has a trait. */
export function has<N extends { readonly kind: Kind }, Name extends Flag>(
  node: N,
  trait: Name,
): node is N & { readonly kind: KindThat<Name> } {
  return traitsOf(node)[trait] === true;
}

/** Whether a node is a stage, a callback or a task. */
export function isNamed<N extends Node>(node: N): node is Extract<N, { kind: KindThat<"named"> }> {
  return has(node, "named");
}

/** The name that the user wrote to make this node. */
export function combinatorName(node: Node): string {
  if (node.kind === "fanout") return `${node.split ? "pair" : "all"}${node.parallel ? "Par" : ""}`;
  if (node.kind === "loop" && !node.until) return "paginate";
  if (node.kind === "sleep" && node.at) return "sleepUntil";
  if (node.kind === "saga" && node.role === "resource") return "withResource";
  if (node.kind === "saga" && node.role === "implicit") return combinatorName(node.children[0] as Node);
  return node.kind === "each" && node.concurrency > 1 ? "eachPar" : traitsOf(node).called;
}
