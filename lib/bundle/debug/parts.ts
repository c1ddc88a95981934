import { type AnyNode, type Comment, type Program, parse } from "acorn";
import { COMPILED_SYNTAX, contains, type Span } from "../slice/syntax.ts";

/** A run of the bundle's statements that come from one file. A file may have several. */
export interface Part extends Span {
  /** The file's path in the project. esbuild's own helpers have none. */
  readonly file: string;
  readonly statements: readonly AnyNode[];
}

/** Parses a bundle, and cuts it at the comments with which esbuild names each file. */
export function partsOf(code: string): { program: Program; parts: Part[] } {
  const comments: Comment[] = [];
  const program = parse(code, { ...COMPILED_SYNTAX, locations: true, ranges: true, onComment: comments });
  const headings = comments.filter(
    (comment) =>
      code.startsWith("\n// ", comment.start - 1) && !program.body.some((statement) => contains(statement, comment)),
  );
  const starts = [{ start: 0, value: "" }, ...headings];
  const parts = starts.map(({ start, value }, index) => {
    const span = { start, end: starts[index + 1]?.start ?? code.length };
    return { ...span, file: value.slice(1), statements: program.body.filter((node) => contains(span, node)) };
  });
  return { program, parts };
}
