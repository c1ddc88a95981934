import { existsSync } from "node:fs";
import type { CallExpression } from "typescript/ast";
import { API, type Checker, type Program, TypeFormatFlags } from "typescript/async";
import type { StepTypes } from "../pipeline/node.ts";
import { type CallSite, callers, type SourceLocation } from "../pipeline/source.ts";
import { configPathOf, openProgram } from "./program.ts";
import { callAt, isInGenericCode, isReturned } from "./syntax.ts";

// Names as they were declared, never as `import("/some/path").Name`.
const FORMAT = TypeFormatFlags.NoTruncation | TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;

async function typesOfCall(checker: Checker, call: CallExpression): Promise<StepTypes | undefined> {
  const type = await checker.getTypeAtLocation(call);
  if (!type.isTypeReference() || !(await checker.getPropertyOfType(type, "~types"))) return undefined;
  const printing = (await checker.getTypeArguments(type)).map((part) => checker.typeToString(part, undefined, FORMAT));
  const [input, output] = await Promise.all(printing);
  return input && output ? { in: input, out: output } : undefined;
}

/** In a generic factory a stage's types are only parameters, so follow the stage out to the call that fixes them. */
async function typesAt(program: Program, [frame, ...outer]: readonly SourceLocation[]): Promise<StepTypes | undefined> {
  const file = frame && (await program.getSourceFile(frame.file));
  const call = file && callAt(file, frame);
  if (!call) return undefined;
  const fixed = isInGenericCode(call) && isReturned(call) ? await typesAt(program, outer) : undefined;
  return fixed ?? (await typesOfCall(program.getProject().checker, call));
}

/** The frames that led to a call, up to the first that has no file, such as one of Node's own. */
function framesOnDisk(source: CallSite): SourceLocation[] {
  const frames = callers(source);
  const end = frames.findIndex((frame) => !frame || !existsSync(frame.file));
  return frames.slice(0, end < 0 ? undefined : end) as SourceLocation[];
}

/** Asks the checker for the types of the steps that were made at these places. */
export async function readTypes(sources: Iterable<CallSite>): Promise<Map<CallSite, StepTypes>> {
  const types = new Map<CallSite, StepTypes>();
  const stacks = [...sources].map((source) => ({ source, frames: framesOnDisk(source) }));
  const files = [...new Set(stacks.flatMap(({ frames }) => frames.map((frame) => frame.file)))];
  // A stage is read under the settings of the file that made it.
  const configs = new Map(files.map((file) => [file, configPathOf(file)]));
  const api = new API();
  try {
    for (const configPath of new Set(configs.values())) {
      const governed = stacks.filter(({ frames: [first] }) => first && configs.get(first.file) === configPath);
      if (governed.length === 0) continue;
      const program = await openProgram(api, files, configPath);
      const asked = new Map<string, StepTypes | undefined>();
      for (const { source, frames } of governed) {
        const place = JSON.stringify(frames);
        if (!asked.has(place)) asked.set(place, await typesAt(program, frames));
        const found = asked.get(place);
        if (found) types.set(source, found);
      }
    }
  } finally {
    await api.close();
  }
  return types;
}
