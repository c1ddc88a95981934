import { type Box, COLOURS, type Edge, type Graph, INK, type Look, printMembers, type Vertex } from "./graph.ts";

const BRACKETS: Readonly<Record<Look, readonly [open: string, close: string]>> = {
  stage: ["(", ")"],
  extract: ["(", ")"],
  transform: ["(", ")"],
  load: ["(", ")"],
  task: ["[[", "]]"],
  wait: ["([", "])"],
  inline: ["[", "]"],
  decision: ["{", "}"],
  config: ["{{", "}}"],
  fork: ["((", "))"],
  point: ["((", "))"],
};

// Even inside quotes, Mermaid reads HTML, Markdown, maths, icons, directives and "direction TB".
const MEANINGFUL = /["#$%&*:<>\\`~]|(?<![a-z\d])_|_(?![a-z\d])|^[-+]|(?<=^\d+)[.)]|(?<=direction)\s(?=\s*[A-Z]{2})/gi;

// Mermaid 11 finds a line break in \n and maths in $$ after it has decoded entities, so an invisible joiner splits them.
const READ_AFTER_DECODING = /\\(?=n)|\$(?=\$)/g;

function quote(...lines: readonly string[]): string {
  const escaped = lines.map((line) =>
    line.replace(READ_AFTER_DECODING, "$&\u2060").replace(MEANINGFUL, (character) => `#${character.charCodeAt(0)};`),
  );
  return `"${escaped.join("<br>") || " "}"`;
}

function edge({ from, fromBox, to, label, onFailure }: Edge): string {
  return `  ${fromBox ?? from} ${onFailure ? "-.->" : "-->"}${label ? `|${quote(label)}|` : ""} ${to}`;
}

/** A graph as a Mermaid flowchart. */
export function printMermaid({ direction, members, edges }: Graph): string {
  const used = new Set<keyof typeof COLOURS>();
  const boxes: string[] = [];
  const vertex = ({ id, look, lines }: Vertex): string => {
    used.add(look);
    return `${id}${BRACKETS[look][0]}${quote(...lines)}${BRACKETS[look][1]}:::${look}`;
  };
  const box = ({ id, title }: Box, inside: string[]): string[] => {
    used.add("box");
    boxes.push(`  class ${id} box`);
    return [`subgraph ${id} [${quote(title)}]`, `  direction ${direction}`, ...inside, "end"];
  };
  const body = printMembers(members, vertex, box);
  const classes = [...used].map(
    (name) => `  classDef ${name} fill:${COLOURS[name][0]},stroke:${COLOURS[name][1]},color:${INK}`,
  );
  return [`flowchart ${direction}`, ...body, ...edges.map(edge), ...classes, ...boxes].join("\n");
}
