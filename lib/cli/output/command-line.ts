import { basename } from "node:path";
import quote from "shell-quote/quote.js";
import { fromSource, shownPath } from "../../bundle/paths.ts";
import type { StepDetail, Unit } from "../../client/detail.ts";
import { byUnit, unitsIn } from "../../client/units.ts";
import type { JobOptions } from "../arguments/options.ts";
import type { Project } from "../jobs/project.ts";
import { printable } from "./terminal.ts";

const FINDS_RUNS = ["job", "stack", "id", "stateDir"] as const;
const RUNS_STAGES = ["config", "tasks", "externals", "type", "stageTimeout", "skipWaits"] as const;

/** The words that start this program again in the user's shell. */
function launcher(): string[] {
  const script = process.argv[1] as string;
  if (basename(script) !== "stepline") return [...(fromSource ? ["npx", "tsx"] : ["node"]), shownPath(script)];
  return script.includes("node_modules") ? ["npx", "stepline"] : ["stepline"];
}

function flag(options: JobOptions, name: keyof JobOptions): string[] {
  const value = options[name];
  if (value === undefined) return [];
  return [`--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`, ...(value === true ? [] : [String(value)])];
}

/** Words as one line for a shell. */
export function shellLine(words: readonly string[]): string {
  return printable(words.map((word) => (/^[\w@:=,./-]+$/.test(word) ? word : quote([word]))).join(" "));
}

/** A command on the same job and runs as this one, ready to paste. */
export function commandLine(
  { file, options }: Pick<Project, "file" | "options">,
  command: "resume" | "repair" | "stop" | "reply" | "signal" | "show" | "get" | "logs" | "invoke",
  operands: readonly string[],
  more: readonly string[] = [],
): string {
  const runsStagesHere = (command === "resume" || command === "repair") && options.stack === undefined;
  const carried = runsStagesHere ? [...FINDS_RUNS, ...RUNS_STAGES] : FINDS_RUNS;
  const flags = [...carried.flatMap((name) => flag(options, name)), ...more];
  const words = [file, ...operands];
  const rest = words.some((word) => word.startsWith("-")) ? [...flags, "--", ...words] : [...words, ...flags];
  return shellLine([...launcher(), command, ...rest]);
}

/** How a command names one of a run's steps. The bare name of a stage with several uses would mean the one that failed. */
export function stepOperand(
  steps: readonly Pick<StepDetail, "name">[],
  { name, key }: Pick<StepDetail, "name" | "key">,
): string {
  return steps.filter((step) => step.name === name).length === 1 ? name : key;
}

/** The `--round` and `--item` that name some indices. */
export function indexFlags(indices: readonly (number | string)[] = [], units?: readonly Unit[]): string[] {
  return byUnit(indices, units).flatMap(([unit, text]) => [`--${unit}`, text]);
}

/** The command that answers a waiting callback. */
export function replyLine(
  project: Project,
  runId: string,
  name: string,
  item: readonly (number | string)[] = [],
): string {
  const which = indexFlags(item, unitsIn(project.job, name, item.length));
  return commandLine(project, "reply", [runId, name], [...which, "--input", "JSON"]);
}
