// Checks every ```ts block of README.md and docs/*.md against the source.
//
// - Each block is a module of its own and must compile. So it has its own imports, and can `declare const stack: Stack`
//   for what it takes as given. A line that must not compile goes under a `@ts-expect-error` comment.
// - A block with a ```text block right after it (only blank lines between) is also run, in a scratch directory, and what
//   it prints with console.log must be that text. Any other block is only compiled.
// - A block whose first line is a comment holding just a path, such as `// jobs/orders.ts`, is that file. Later blocks
//   of the page can import it, and a later block with the same path replaces it.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { format } from "node:util";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { createProject, ROOT, TSCONFIG } from "../pipeline/project.ts";

interface Example {
  /** The page and the line of the opening fence, which is also the name of the example's directory. */
  readonly place: string;
  readonly entry: string;
  readonly files: Record<string, string>;
  readonly output: string | undefined;
}

const BLOCK = /^( *)```(?:ts|typescript)\b.*\n([\s\S]*?)^\1```$(?:\s*^\1```text\n([\s\S]*?)^\1```$)?/gm;

function examplesOf(page: string): Example[] {
  const text = readFileSync(join(ROOT, page), "utf8").replaceAll("\r\n", "\n");
  const named: Record<string, string> = {};
  return [...text.matchAll(BLOCK)].map(({ index, 1: indent, 2: code = "", 3: output }) => {
    const path = /^ *\/\/ ([\w./-]+\.ts)\n/.exec(code)?.[1];
    if (path) named[path] = code;
    const entry = path ?? "example.ts";
    return {
      place: `${page}@${text.slice(0, index).split("\n").length}`,
      entry,
      files: { ...named, [entry]: code },
      output: output?.replace(new RegExp(`^${indent}`, "gm"), "").trimEnd(),
    };
  });
}

const markdownIn = (directory: string) =>
  readdirSync(join(ROOT, directory)).flatMap((name) => (name.endsWith(".md") ? join(directory, name) : []));
const examples = [...markdownIn(".").filter((name) => name === "README.md"), ...markdownIn("docs")].flatMap(examplesOf);
const project = createProject({
  "tsconfig.json": TSCONFIG,
  ...Object.fromEntries(
    examples.flatMap(({ place, files }) => Object.entries(files).map(([name, code]) => [join(place, name), code])),
  ),
});
afterAll(project.remove);

test("every example compiles", () => {
  expect(project.compile()).toEqual({ printed: "", status: 0 });
});

test.each(examples.filter(({ output }) => output !== undefined).map((example) => [example.place, example] as const))(
  "%s prints what the page shows",
  async (place, { entry, output }) => {
    const log = vi.spyOn(console, "log").mockImplementation(() => {});
    process.chdir(join(project.directory, place));
    onTestFinished(() => {
      log.mockRestore();
      process.chdir(ROOT);
    });
    await import(join(project.directory, place, entry));
    expect(log.mock.calls.map((call) => format(...call)).join("\n")).toBe(output);
  },
);
