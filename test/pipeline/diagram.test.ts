import { instance } from "@viz-js/viz";
import { JSDOM } from "jsdom";
import mermaid from "mermaid";
import {
  all,
  callback,
  constant,
  type DiagramOptions,
  each,
  ifConfig,
  loop,
  type Pipeline,
  paginate,
  poll,
  previous,
  runInput,
  saga,
  sleepUntil,
  stage,
  task,
  withResource,
} from "stepline";
import { describe, expect, test } from "vitest";
import { listStages, toDot, vertexId } from "../../lib/pipeline/diagram/index.ts";
import { place } from "../../lib/pipeline/site.ts";
import { double, everyKind, five, sum, triple } from "./helpers.ts";

const graphviz = await instance();
mermaid.initialize({ flowchart: { wrappingWidth: 2000 } });

type AnyPipeline = Pipeline<never, unknown, never>;

/** A diagram as its own tool understood it. Boxes and vertices map an id to the text that is shown. */
interface Parsed {
  direction: string;
  texts: Record<string, string>;
  arrows: string[];
}

const arrow = (texts: Parsed["texts"], from: string, label: string, to: string) =>
  `${texts[from] || "•"} -${label.trim()}-> ${texts[to] || "•"}`;

async function readDot(pipeline: AnyPipeline, options?: DiagramOptions): Promise<Parsed> {
  const { output, errors } = graphviz.render(pipeline.toDot(options), { format: "json" });
  // The WebAssembly build has no fonts, and says so once when it has to estimate a width.
  expect(errors.filter(({ message }) => !message.includes("width of non-ASCII"))).toEqual([]);
  type Drawn = { id: string; _ldraw_?: { text?: string }[]; tail: number; head: number; ltail?: string; dir?: string };
  const { rankdir, objects, edges } = JSON.parse(output ?? "") as { rankdir: string; objects: Drawn[]; edges: Drawn[] };
  // This format doubles the backslashes of drawn text.
  const shown = ({ _ldraw_ = [] }: Drawn) =>
    _ldraw_.flatMap(({ text }) => text?.replaceAll("\\\\", "\\") ?? []).join(" ");
  const texts = Object.fromEntries(objects.map((object) => [object.id, shown(object)]));
  const idAt = (index: number) => objects[index]?.id ?? "";
  const arrows = edges.map((edge) => {
    const [from, to] = edge.dir === "back" ? [edge.head, edge.tail] : [edge.tail, edge.head];
    return arrow(texts, edge.ltail?.replace("cluster_", "") ?? idAt(from), shown(edge), idAt(to));
  });
  return { direction: rankdir, texts, arrows: arrows.sort() };
}

async function readMermaid(pipeline: AnyPipeline, options?: DiagramOptions): Promise<Parsed> {
  const { svg, warnings } = await mermaid.render("diagram", pipeline.toMermaid(options));
  expect(warnings).toEqual([]);
  const { document } = new JSDOM(svg, { contentType: "image/svg+xml" }).window;
  const select = (selector: string) => [...document.querySelectorAll(selector)];
  const idOf = (element: Element) => element.getAttribute("data-id") ?? "";
  const shown = (element?: Element) =>
    [...(element?.querySelector("text")?.childNodes ?? [])]
      .map((line) => line.textContent?.replaceAll("\u2060", "").trim())
      .join(" ");
  const texts = Object.fromEntries(select(".node, .cluster").map((element) => [idOf(element), shown(element)]));
  const arrows = select(".edge").map((edge) => {
    const [, from = "", to = ""] = /^e:(\w+)>(\w+)/.exec(edge.getAttribute("data-ast") ?? "") ?? [];
    return arrow(texts, from, shown(select(".edgeLabel").find((label) => idOf(label) === idOf(edge))), to);
  });
  const [start, end] = ["input", "output"].map((id) => select(`.node[data-id=${id}]`)[0]?.getAttribute("transform"));
  const [[x0 = 0, y0 = 0] = [], [x1 = 0, y1 = 0] = []] = [start, end].map((at) => at?.match(/-?[\d.]+/g)?.map(Number));
  const direction = Math.abs(x1 - x0) > Math.abs(y1 - y0) ? (x1 > x0 ? "LR" : "RL") : y1 > y0 ? "TB" : "BT";
  return { direction, texts, arrows: arrows.sort() };
}

const AWKWARD = [
  'say "hi"',
  "<b>x</b> & <y",
  "back\\slash\\n\\N\\",
  "end",
  "subgraph",
  "digraph",
  "direction TB",
  "a --> b; c -> d",
  "%%{init: {}}%%",
  "`tick` **b** _i_",
  "&amp; #35; #quot;",
  "style a:#fff;",
  "[({|})]",
  "fa:fa-user $$x$$",
  "naïve 日本 🙂",
  "1. one",
  "a#1",
  "a_23_1",
];

describe.each([
  ["Graphviz", readDot],
  ["Mermaid", readMermaid],
])("%s", (_, read) => {
  const arrowsOf = async (pipeline: AnyPipeline) => new Set((await read(pipeline)).arrows);

  test("a fan-out forks and joins", async () => {
    expect(await arrowsOf(five.pipe(all({ x: double, y: triple })))).toEqual(
      new Set([
        "• --> five",
        "five --> all",
        "all -x-> double",
        "all -y-> triple",
        "double --> •",
        "triple --> •",
        "• --> •",
      ]),
    );
  });

  test("loops, sagas, resources and needs are drawn", async () => {
    const step = (name: string) => stage(name, () => ({ page: 1, next: 2 }));
    const isDone = () => true;
    const dueDate = () => new Date();
    const price = stage("price", () => 1, { needs: { rates: double } });
    const { arrows, texts } = await read(
      previous().pipe(
        runInput<number>(),
        double,
        loop(triple, { until: isDone }),
        withResource(step("open"), paginate(step("fetch"), price), step("close")),
        saga(step("charge").undo(step("refund")).pipe(sleepUntil(dueDate), step("ship"))),
      ),
    );
    expect(arrows).toEqual(
      [
        "• --> the previous output",
        "the previous output --> the run's input",
        "the run's input --> double",
        "double --> triple",
        "triple --> isDone?",
        "isDone? -no-> triple",
        "isDone? -yes-> open",
        "open --> fetch",
        "fetch --> price needs rates",
        "price needs rates --> last page?",
        "last page? -no-> fetch",
        "last page? -yes, always-> close",
        "close --> charge",
        "charge -undo-> refund",
        "charge --> wait until dueDate",
        "wait until dueDate --> ship",
        "ship --> •",
      ].sort(),
    );
    expect(Object.values(texts)).toEqual(
      expect.arrayContaining([
        "loop, up to 10000 rounds",
        "paginate, up to 10000 rounds",
        "with a resource",
        "saga: undone if it fails",
      ]),
    );
  });

  test("tests are named by their function, their source or their position", async () => {
    const isHuge = (n: number) => n > 100;
    const pipeline = five
      .if(isHuge)
      .do(double)
      .elseIf((n) => n > 10)
      .do(triple)
      .elseIf((n) => {
        const half = n / 2;
        return half > 1;
      })
      .do(constant("few"))
      .else(constant(0));
    expect((await read(pipeline)).arrows).toEqual(
      expect.arrayContaining([
        "isHuge? -yes-> double",
        "isHuge? -no-> n > 10?",
        "n > 10? -yes-> triple",
        "n > 10? -no-> test 3?",
        "test 3? -yes-> constant 'few'",
        "test 3? -no-> constant 0",
      ]),
    );
  });

  test("every kind of step is drawn", async () => {
    const { arrows, texts } = await read(everyKind());
    expect(arrows).toEqual(
      expect.arrayContaining([
        "«extract» read -up to 3 attempts on Throttled-> «extract» read",
        "«transform» total -on failure-> constant 0",
        "warn -then-> wait 1 min",
        "sort --> map right",
        "either -left-> reject",
        "either -right-> accept",
        "try -on failure-> recover giveUp",
        "recover giveUp --> tap audit",
        "pair -[1]-> «task» glue",
        "isReady? -no: wait 30 s-> status",
        "isReady? -yes-> «config» isLive?",
        "«config» isLive? -yes-> approve wait up to 1 d for a reply",
        "skip --> «load» save",
      ]),
    );
    expect(Object.values(texts)).toEqual(
      expect.arrayContaining([
        "each item, 4 at a time",
        "each item, 1 at a time",
        "retry: up to 5 attempts",
        "in order, on the same input",
        "poll for up to 1 h",
      ]),
    );
  });

  test("a failure leaves the box that is already around the steps", async () => {
    expect(await arrowsOf(each(double).orElse(five))).toContain("each item, 1 at a time -on failure-> five");
  });

  test("a poll inside a poll keeps both loops", async () => {
    const patiently = (check: Pipeline<unknown, number>, everyMs: number) =>
      poll(check, { until: Boolean, everyMs, timeoutMs: 9000 });
    expect((await read(patiently(patiently(five, 250), 2000))).arrows).toEqual(
      expect.arrayContaining([
        "Boolean? -no: wait 250 ms-> five",
        "Boolean? -no: wait 2 s-> five",
        "Boolean? -yes-> Boolean?",
      ]),
    );
  });

  test("each use of a stage has the id of its key", async () => {
    const { texts } = await read(double.pipe(triple, double));
    expect(texts).toMatchObject({ n_double__1: "double", n_triple__1: "triple", n_double__2: "double" });
  });

  test.each(["LR", "TB", "RL", "BT"] as const)("flows %s", async (direction) => {
    expect((await read(everyKind(), { direction })).direction).toBe(direction);
  });

  test("names stay text", async () => {
    const pipeline = all(...AWKWARD.map((name) => stage(name, () => 1)));
    const { texts, direction } = await read(pipeline);
    expect(pipeline.stages.map(({ key }) => texts[vertexId(key)])).toEqual(AWKWARD);
    expect(direction).toBe("LR");
  });
});

describe("Graphviz lays out in their order the steps of", () => {
  const [a, b, c, d] = ["a", "b", "c", "d"].map((name) => stage(name, (value) => value));
  const looped = (step) => loop(step, { until: Boolean });
  test.each([
    ["pages with a list", paginate(a.withRetry(), each(b.pipe(c))).pipe(d)],
    ["a loop in a loop", looped(a.pipe(looped(b.pipe(c)), d))],
    ["a poll around a list", poll(a.pipe(each(b.pipe(c)), d), { until: Boolean, everyMs: 1000, timeoutMs: 9000 })],
  ])("%s", (_, pipeline) => {
    const { objects } = graphviz.renderJSON(pipeline.toDot());
    const steps = objects.filter(({ label }) => /^[a-d]$/.test(label));
    steps.sort((one, other) => Number.parseFloat(one.pos) - Number.parseFloat(other.pos));
    expect(steps.map(({ label }) => label)).toEqual(["a", "b", "c", "d"]);
  });
});

test.each(['"<i>\\', "end;}", "`*&amp;"])("both tools see one diagram, with %s in every label", async (text) => {
  const pipeline = everyKind((name) => `${name.slice(0, 3)}${text}`);
  expect(await readMermaid(pipeline)).toEqual(await readDot(pipeline));
});

test("an unknown direction is refused", () => {
  expect(() => five.toDot({ direction: "up" as never })).toThrow("one of LR, TB, RL, BT, but it is up");
});

describe("stages", () => {
  test("lists each use in execution order", () => {
    const pipeline = stage
      .extract("read", () => 1)
      .pipe(
        all(double, double),
        sum,
        task("glue"),
        callback("ask", () => {}, { timeoutMs: 1 }),
      );
    expect(pipeline.stages).toEqual([
      { name: "read", key: "read#1", kind: "stage", role: "extract" },
      { name: "double", key: "double#1", kind: "stage", role: "stage" },
      { name: "double", key: "double#2", kind: "stage", role: "stage" },
      { name: "sum", key: "sum#1", kind: "stage", role: "stage" },
      { name: "glue", key: "glue#1", kind: "task" },
      { name: "ask", key: "ask#1", kind: "callback" },
    ]);
  });

  const chosen = ifConfig<{ big: boolean }>((config) => config.big)
    .do(triple)
    .else(double);

  test("has every branch of an ifConfig until config is provided", () => {
    expect(chosen.stages.map(({ name }) => name)).toEqual(["triple", "double"]);
    expect(chosen.provide({ big: false }).stages.map(({ name }) => name)).toEqual(["double"]);
  });

  test("a placed tree keeps its keys, also when only a part is drawn", () => {
    const site = place(chosen.pipe(double.pipe(double).provide({})).node, { big: false });
    expect(site.children.map(({ key }) => key)).toEqual(["double#1", "double#2", "double#3"]);
    expect(listStages(site).map(({ key }) => key)).toEqual(["double#1", "double#2", "double#3"]);
    expect(graphviz.renderString(toDot(site.children[2] ?? site), { format: "svg" })).toContain('id="n_double__3"');
  });
});
