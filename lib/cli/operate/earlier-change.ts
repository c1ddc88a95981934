import { EarlierChange } from "../../client/operate/earlier-change.ts";
import { Refusal } from "../../client/refusal.ts";
import type { Project } from "../jobs/project.ts";
import { commandLine, indexFlags, stepOperand } from "../output/command-line.ts";

/** Throws an error again. One that says an earlier step's input has changed gets the commands to try instead. */
export function adviseOnChange(project: Project, command: "get" | "invoke", runId: string, error: unknown): never {
  if (!(error instanceof EarlierChange)) throw error;
  const { kind, item, units } = error.step;
  const flags = [...indexFlags(item, units), "--recompute"];
  const lines = [
    error.message,
    `  ${commandLine(project, kind === "stage" ? command : "get", [runId, stepOperand(error.steps, error.step)], flags)}`,
    "See what a resume would make of the change with:",
    `  ${commandLine(project, "resume", [runId], ["--dry-run"])}`,
  ];
  throw new Refusal(error.code, lines.join("\n"));
}
