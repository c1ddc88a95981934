import { combinatorName } from "../kinds.ts";
import { childOf, type NamedSite, type Outline, type SiteOf } from "../site.ts";
import { type Edge, type Exit, type Graph, type Look, type Member, vertexId } from "./graph.ts";
import {
  describeDuration,
  describeFunction,
  describeLimit,
  describeRetry,
  describeTypes,
  describeValue,
  shorten,
} from "./labels.ts";

/** The drawing of one site: flow comes in at one vertex, and may leave from several. */
interface Piece {
  readonly entry: string;
  readonly exits: readonly Exit[];
  readonly members: readonly Member[];
}

interface Canvas {
  readonly edges: Edge[];
  readonly showTypes: boolean;
}

function vertex(id: string, look: Look, ...lines: (string | undefined)[]): Piece {
  return {
    entry: id,
    exits: [{ from: id }],
    members: [{ id, look, lines: lines.filter((line) => line !== undefined) }],
  };
}

function boxed(id: string, title: string, piece: Piece): Piece {
  return { ...piece, members: [{ id, title, members: piece.members }] };
}

function connect(canvas: Canvas, exits: readonly Exit[], to: string, label?: string): void {
  for (const exit of exits) canvas.edges.push({ ...exit, to, label: [exit.label, label].filter(Boolean).join(", ") });
}

/** Several pieces as one, entered at the first. */
function merge(pieces: readonly Piece[], exits: readonly Exit[]): Piece {
  return { entry: (pieces[0] as Piece).entry, exits, members: pieces.flatMap((piece) => piece.members) };
}

function inRow(canvas: Canvas, pieces: readonly Piece[], label?: string): Piece {
  const last = pieces.reduce((previous, piece) => {
    connect(canvas, previous.exits, piece.entry, label);
    return piece;
  });
  return merge(pieces, last.exits);
}

function branchOut(canvas: Canvas, head: Piece, branches: readonly Piece[], labels: readonly string[]): Piece {
  for (const [index, branch] of branches.entries()) connect(canvas, head.exits, branch.entry, labels[index]);
  const exits = branches.flatMap((branch) => branch.exits);
  return merge([head, ...branches], exits);
}

function drawNamed(canvas: Canvas, site: NamedSite, id: string): Piece {
  const types = canvas.showTypes && site.types ? describeTypes(site.types) : [];
  if (site.kind === "stage") {
    const needs = site.needs && shorten(`needs ${Object.keys(site.needs).join(", ")}`);
    const role = site.role === "stage" ? undefined : `«${site.role}»`;
    return vertex(id, site.role, role, site.name, ...types, ...(site.limits ?? []).map(describeLimit), needs);
  }
  if (site.kind === "task") return vertex(id, "task", "«task»", site.name, ...types);
  const awaited = site.signal ? "a signal" : "a reply";
  return vertex(id, "wait", site.name, `wait up to ${describeDuration(site.timeoutMs)} for ${awaited}`, ...types);
}

function drawFanout(canvas: Canvas, site: SiteOf<"fanout">, id: string, branches: readonly Piece[]): Piece {
  const labels = site.split ? branches.map((_, index) => `[${index}]`) : (site.keys ?? []).map((key) => shorten(key));
  const spread = branchOut(canvas, vertex(id, "fork", combinatorName(site)), branches, labels);
  return inRow(canvas, [spread, vertex(`${id}_join`, "point")]);
}

/** A ladder of yes-or-no questions, built from the `else` upwards. */
function drawTests(
  canvas: Canvas,
  site: Extract<Outline, { tests: unknown }>,
  id: string,
  branches: readonly Piece[],
): Piece {
  return branches.reduceRight((otherwise, branch, index) => {
    const question = `${describeFunction(site.tests[index] as () => unknown) ?? `test ${index + 1}`}?`;
    const testId = index ? `${id}_${index}` : id;
    const test =
      site.kind === "choice" ? vertex(testId, "decision", question) : vertex(testId, "config", "«config»", question);
    return branchOut(canvas, test, [branch, otherwise], ["yes", "no"]);
  });
}

function drawHandled(canvas: Canvas, id: string, primary: Piece, handler: Piece): Piece {
  // The arrow leaves one thing: a single step, a box that is there already, or a new box.
  const guarded = primary.members.length === 1 ? primary : boxed(`${id}_try`, "try", primary);
  const whole = guarded.members[0] as Member;
  const fromBox = "look" in whole ? undefined : whole.id;
  connect(canvas, [{ from: (primary.exits[0] as Exit).from, fromBox, onFailure: true }], handler.entry, "on failure");
  return merge([guarded, handler], [...primary.exits, ...handler.exits]);
}

function drawRetry(canvas: Canvas, site: SiteOf<"retry">, id: string, body: Piece): Piece {
  const budget = describeRetry(site.policies);
  if (childOf(site).children.length) return boxed(id, `retry: ${budget}`, body);
  connect(canvas, [{ from: body.entry, onFailure: true }], body.entry, budget);
  return body;
}

function drawPoll(canvas: Canvas, site: SiteOf<"poll">, id: string, check: Piece): Piece {
  const round = inRow(canvas, [check, vertex(id, "decision", `${describeFunction(site.until) ?? "done"}?`)]);
  connect(canvas, [{ from: id, goesBack: true }], check.entry, `no: wait ${describeDuration(site.everyMs)}`);
  const title = `poll for up to ${describeDuration(site.timeoutMs)}`;
  return boxed(`${id}_loop`, title, { ...round, exits: [{ from: id, label: "yes" }] });
}

function drawLoop(canvas: Canvas, site: SiteOf<"loop">, id: string, steps: readonly Piece[]): Piece {
  const question = site.until ? (describeFunction(site.until) ?? "done") : "last page";
  const round = inRow(canvas, [...steps, vertex(id, "decision", `${question}?`)]);
  connect(canvas, [{ from: id, goesBack: true }], round.entry, "no");
  const title = `${combinatorName(site)}, up to ${site.maxRounds} rounds`;
  return boxed(`${id}_loop`, title, { ...round, exits: [{ from: id, label: "yes" }] });
}

/** An undo step hangs beside the step that it undoes, and leads nowhere. */
function drawUndo(canvas: Canvas, step: Piece, undo: Piece): Piece {
  connect(canvas, [{ from: (step.exits[0] as Exit).from, onFailure: true }], undo.entry, "undo");
  return merge([step, undo], step.exits);
}

function drawSaga(canvas: Canvas, { role }: SiteOf<"saga">, id: string, steps: readonly Piece[]): Piece {
  const [first, body, release] = steps as [Piece, Piece, Piece];
  if (role === "implicit") return first;
  if (role === "saga") return boxed(id, "saga: undone if it fails", first);
  return boxed(id, "with a resource", inRow(canvas, [inRow(canvas, [first, body]), release], "always"));
}

function listLabel({ concurrency, tolerate }: SiteOf<"each">): string {
  const failures = tolerate ? `, ${tolerate.count ?? `${tolerate.percent}%`} may fail` : "";
  return `each item, ${concurrency} at a time${failures}`;
}

function draw(canvas: Canvas, site: Outline): Piece {
  const id = vertexId(site.key);
  const children = site.children.map((child) => draw(canvas, child));
  const [first, second] = children as [Piece, Piece];
  switch (site.kind) {
    case "stage":
    case "callback":
    case "task":
      return drawNamed(canvas, site, id);
    case "constant":
      return vertex(id, "inline", "constant", describeValue(site.value));
    case "map":
    case "tap":
      return vertex(id, "inline", site.kind, describeFunction(site.fn));
    case "sleep":
      if (site.at) return vertex(id, "wait", "wait until", describeFunction(site.at));
      return vertex(id, "wait", `wait ${describeDuration(site.ms)}`);
    case "runInput":
      return vertex(id, "inline", "the run's input");
    case "previous":
      return vertex(id, "inline", "the previous output");
    case "loop":
      return drawLoop(canvas, site, id, children);
    case "saga":
      return drawSaga(canvas, site, id, children);
    case "undo":
      return drawUndo(canvas, first, second);
    case "chain":
      return inRow(canvas, children);
    case "sequence":
      return boxed(id, "in order, on the same input", inRow(canvas, children, "then"));
    case "fanout":
      return drawFanout(canvas, site, id, children);
    case "each":
      return boxed(id, listLabel(site), first);
    case "choice":
    case "ifConfig":
      return drawTests(canvas, site, id, children);
    case "either":
      return branchOut(canvas, vertex(id, "decision", "either"), children, ["left", "right"]);
    case "fallback":
      return drawHandled(canvas, id, first, second);
    case "recover":
      return drawHandled(canvas, id, first, vertex(id, "inline", "recover", describeFunction(site.handler)));
    case "retry":
      return drawRetry(canvas, site, id, first);
    case "poll":
      return drawPoll(canvas, site, id, first);
  }
}

/** The vertices, boxes and edges that show a tree, from a starting point to an end point. */
export function drawGraph(root: Outline, showTypes: boolean): Omit<Graph, "direction"> {
  const canvas: Canvas = { edges: [], showTypes };
  const { members } = inRow(canvas, [vertex("input", "point"), draw(canvas, root), vertex("output", "point")]);
  return { members, edges: canvas.edges };
}
