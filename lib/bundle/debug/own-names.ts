// Rewrites a bundle so that, at a breakpoint, a name means what it does in the user's file.

import { applyEdits, type Mapped } from "../compile/mapped.ts";
import { type Built, preludeOf } from "../esbuild.ts";
import { nameVariables } from "./names.ts";
import { partsOf } from "./parts.ts";
import { scopeFiles } from "./scopes.ts";
import { type Variable, variablesOf } from "./variables.ts";

/** The name that a variable had before esbuild numbered it, which the source map has at some of its uses. */
function writtenName({ name, uses }: Variable, { mappings }: Mapped, names: readonly string[]): string {
  const found = uses.map(({ loc }) => {
    const segment = loc && mappings[loc.start.line - 1]?.find(([column]) => column === loc.start.column);
    return names[segment?.[4] ?? -1];
  });
  return (
    found.find((written) => written && name.startsWith(written) && /^\d+$/.test(name.slice(written.length))) ?? name
  );
}

/** The code of a build that had `listingImports`, with each file's own names in scope. It needs no prelude. */
export function withOwnNames(mapped: Mapped, { outputFiles, metafile }: Built): Mapped {
  const { names } = JSON.parse(outputFiles[0]?.text ?? "");
  const { program, parts } = partsOf(mapped.code);
  const variables = variablesOf(program);
  const naming = nameVariables(program, parts, variables, (variable) => writtenName(variable, mapped, names));
  const { above, edits, below } = scopeFiles(
    { program, parts, variables, ...naming },
    preludeOf(mapped.code, metafile),
  );
  const { code, sources, mappings } = applyEdits(mapped, edits);
  return { code: [above, code.replace(/^#!.*/, ""), below].join("\n"), sources, mappings: [[], ...mappings] };
}
