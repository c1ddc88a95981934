import { type Box, COLOURS, type Edge, type Graph, INK, type Look, printMembers, type Vertex } from "./graph.ts";

const ROUNDED = 'shape=box, style="rounded,filled"';

const SHAPES: Readonly<Record<Look, string>> = {
  stage: ROUNDED,
  extract: ROUNDED,
  transform: ROUNDED,
  load: ROUNDED,
  task: "shape=component",
  wait: ROUNDED,
  inline: "shape=box, fontsize=10",
  decision: 'shape=diamond, margin="0.04,0.04"',
  config: 'shape=hexagon, margin="0.04,0.04"',
  fork: 'shape=ellipse, fontsize=10, width=0.4, height=0.3, margin="0.04,0.02"',
  point: "shape=point, width=0.12",
};

/** Graphviz reads backslash escapes and HTML entities in labels. */
function quote(...lines: readonly string[]): string {
  return `"${lines.map((line) => line.replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;")).join("\\n")}"`;
}

function vertex({ id, look, lines }: Vertex): string {
  const [fill, stroke] = COLOURS[look];
  const appearance = `${SHAPES[look]}, fillcolor="${fill}", color="${stroke}"`;
  return `${id} [label=${quote(...lines)}, id=${id}, class=${look}, ${appearance}];`;
}

function box({ id, title }: Box, inside: string[]): string[] {
  return [`subgraph cluster_${id} {`, `  label=${quote(title)}; id=${id};`, ...inside, "}"];
}

function edge({ from, fromBox, to, label, onFailure, goesBack }: Edge): string {
  const attributes = [
    label && `label=${quote(` ${label} `)}`,
    fromBox && `ltail=cluster_${fromBox}`,
    onFailure && 'style=dashed, color="#b91c1c", fontcolor="#b91c1c"',
    goesBack && "dir=back",
  ].filter(Boolean);
  // Graphviz would break a cycle at an edge of its own choice, and put the steps out of order.
  const ends = goesBack ? [to, from] : [from, to];
  return `  ${ends.join(" -> ")}${attributes.length ? ` [${attributes.join(", ")}]` : ""};`;
}

/** A graph in Graphviz's DOT language. */
export function printDot({ direction, members, edges }: Graph): string {
  const font = `fontname="Helvetica", fontcolor="${INK}"`;
  const [fill, stroke] = COLOURS.box;
  return [
    "digraph pipeline {",
    `  graph [rankdir=${direction}, compound=true, pad=0.2, ranksep=0.3, nodesep=0.35, ${font}, fontsize=11];`,
    `  graph [style="rounded,filled", fillcolor="${fill}", pencolor="${stroke}", labeljust=l];`,
    `  node [${font}, fontsize=12, style=filled, margin="0.16,0.08"];`,
    `  edge [${font}, fontsize=10, color="${COLOURS.point[1]}", arrowsize=0.7];`,
    ...printMembers(members, vertex, box),
    ...edges.map(edge),
    "}",
  ].join("\n");
}
