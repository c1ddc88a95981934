// What a diagram shows, in no particular diagram language.
import type { StageRole } from "../node.ts";

/** The ways a diagram can flow. */
export const DIRECTIONS = ["LR", "TB", "RL", "BT"] as const;

/** The way a diagram flows. */
export type Direction = (typeof DIRECTIONS)[number];

/** What a vertex stands for, which decides its shape and colour. */
export type Look = StageRole | "task" | "wait" | "inline" | "decision" | "config" | "fork" | "point";

/** The fill and the outline of each look. */
export const COLOURS: Readonly<Record<Look | "box", readonly [fill: string, stroke: string]>> = {
  stage: ["#eef2f7", "#475569"],
  extract: ["#dbeafe", "#1d4ed8"],
  transform: ["#ede9fe", "#6d28d9"],
  load: ["#dcfce7", "#15803d"],
  task: ["#cffafe", "#0e7490"],
  wait: ["#ffedd5", "#c2410c"],
  inline: ["#ffffff", "#94a3b8"],
  decision: ["#fef9c3", "#a16207"],
  config: ["#fce7f3", "#be185d"],
  fork: ["#ffffff", "#475569"],
  point: ["#475569", "#475569"],
  box: ["#f8fafc", "#94a3b8"],
};

/** The colour of all text, which is set so that a dark page does not put light text on our light fills. */
export const INK = "#0f172a";

/** A step, a decision or a junction. */
export interface Vertex {
  readonly id: string;
  readonly look: Look;
  readonly lines: readonly string[];
}

/** A frame around the steps that a loop, a retry or a handler covers. */
export interface Box {
  readonly id: string;
  readonly title: string;
  readonly members: readonly Member[];
}

/** Anything that a graph or a box holds. */
export type Member = Vertex | Box;

/** The start of an edge. */
export interface Exit {
  readonly from: string;
  /** Set when the edge leaves a whole box, of which `from` is the last vertex. */
  readonly fromBox?: string;
  readonly label?: string;
  /** Whether only a failure takes this edge. */
  readonly onFailure?: boolean;
  /** Whether it leads to the start of another round. */
  readonly goesBack?: boolean;
}

/** An arrow. */
export interface Edge extends Exit {
  readonly to: string;
}

/** A whole diagram. */
export interface Graph {
  readonly direction: Direction;
  readonly members: readonly Member[];
  readonly edges: readonly Edge[];
}

/** A site's key as an id that DOT, Mermaid and CSS all take unquoted: `load#2` becomes `n_load__2`. */
export function vertexId(key: string): string {
  const encode = (character: string): string =>
    character === "#" ? "__" : `_${character.charCodeAt(0).toString(16)}_`;
  return `n_${key.replace(/[^A-Za-z0-9]/g, encode)}`;
}

/** Prints members as indented lines, given how one language writes a vertex and wraps a box. */
export function printMembers(
  members: readonly Member[],
  vertex: (vertex: Vertex) => string,
  box: (box: Box, inside: string[]) => string[],
): string[] {
  return members
    .flatMap((member) => ("look" in member ? vertex(member) : box(member, printMembers(member.members, vertex, box))))
    .map((line) => `  ${line}`);
}
