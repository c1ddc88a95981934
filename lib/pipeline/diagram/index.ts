// Each function takes a pipeline's tree, or a placed one, whose keys are then exactly those of a run.

import { UsageError } from "../errors.ts";
import { isNamed, type StepKind, stepKindOf } from "../kinds.ts";
import { type Node, type StageRole, walk } from "../node.ts";
import { outline, type Site } from "../site.ts";
import { printDot } from "./dot.ts";
import { drawGraph } from "./draw.ts";
import { DIRECTIONS, type Direction, type Graph } from "./graph.ts";
import { printMermaid } from "./mermaid.ts";

export { vertexId } from "./graph.ts";

/** How a diagram looks. */
export interface DiagramOptions {
  /** Whether to show the types that `withTypes` found. @default true */
  readonly showTypes?: boolean;
  /** Left to right, top to bottom, or their reverses. @default "LR" */
  readonly direction?: Direction;
}

/** One use of a stage, callback or task. */
export interface StageInfo {
  readonly name: string;
  /** The name and which use of it this is, such as `load#2`. */
  readonly key: string;
  readonly kind: StepKind;
  /** Only stages have a role. */
  readonly role?: StageRole;
  /** The input type, once `withTypes` has found it. */
  readonly in?: string;
  /** The output type, once `withTypes` has found it. */
  readonly out?: string;
}

/** Each use of a named step, in execution order. */
export function listStages(root: Node | Site): StageInfo[] {
  return walk(outline(root))
    .filter(isNamed)
    .map((site) => ({
      name: site.name,
      key: site.key,
      kind: stepKindOf(site),
      ...(site.kind === "stage" && { role: site.role }),
      ...site.types,
    }));
}

function graphOf(root: Node | Site, { showTypes = true, direction = "LR" }: DiagramOptions): Graph {
  if (!DIRECTIONS.includes(direction)) {
    throw new UsageError(`A diagram's direction is one of ${DIRECTIONS.join(", ")}, but it is ${String(direction)}.`);
  }
  return { direction, ...drawGraph(outline(root), showTypes) };
}

/** A tree in Graphviz's DOT language. In the rendered SVG, a step's element has the id `vertexId(key)`. */
export function toDot(root: Node | Site, options: DiagramOptions = {}): string {
  return printDot(graphOf(root, options));
}

/** A tree as a Mermaid flowchart, in which a step's node has the id `vertexId(key)`. */
export function toMermaid(root: Node | Site, options: DiagramOptions = {}): string {
  return printMermaid(graphOf(root, options));
}
