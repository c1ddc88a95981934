import { EarlierChange } from "../../client/operate/earlier-change.ts";
import { UncertainItem } from "../../client/operate/todays-item.ts";
import { Refusal } from "../../client/refusal.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine, indexFlags, stepOperand } from "../output/command-line.ts";

/** Throws an error again. One that refuses to recompute an input gets what to try instead. */
export function adviseOnChange(
  project: Project,
  command: "get" | "invoke",
  runId: string,
  error: unknown,
  movedTo: readonly number[] = [],
): never {
  if (error instanceof UncertainItem)
    throw new Refusal(
      error.code,
      `${error.message}\nAdd --moved-to ${[...error.outer, "INDEX"].join(".")} to the command.`,
    );
  if (!(error instanceof EarlierChange)) throw error;
  const { kind, item, units } = error.step;
  const moved = movedTo.slice(0, units?.filter((unit) => unit === "item").length ?? 0);
  const flags = [
    ...indexFlags(item, units),
    ...(moved.length > 0 ? ["--moved-to", moved.join(".")] : []),
    "--recompute",
  ];
  const lines = [
    error.message,
    `  ${commandLine(project, kind === "stage" ? command : "get", [runId, stepOperand(error.steps, error.step)], flags)}`,
    "See what a resume would make of the change with:",
    `  ${commandLine(project, "resume", [runId], ["--dry-run"])}`,
  ];
  throw new Refusal(error.code, lines.join("\n"));
}
