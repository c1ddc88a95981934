// The arguments and options that commands share.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunFilter, RunStatus } from "../../client/index.ts";
import type { MachineType } from "../../synth/limits.ts";

/** The options of any command that takes a job's file. Each command has those that its `...Command` function adds. */
export interface JobOptions {
  readonly job?: string;
  readonly stateDir?: string;
  readonly stack?: string;
  readonly id?: string;
  readonly config?: string;
  readonly tasks?: string;
  /** Separated by commas. */
  readonly externals?: string;
  readonly type?: MachineType;
  readonly skipWaits?: boolean;
  /** In seconds. */
  readonly stageTimeout?: number;
  /** The stages from which `resume` runs again, and the steps whose problems it goes past. */
  readonly from?: readonly string[];
  readonly accept?: readonly string[];
  /** Whether `resume` keeps a stop. */
  readonly unlessStopped?: boolean;
  /** Whether the command is `repair`. */
  readonly repair?: boolean;
  /** Whether `backfill` runs again what has succeeded. */
  readonly rerun?: boolean;
}

/** The options that pick some of a job's runs. */
export interface RunFilterOptions extends RunFilter {
  readonly status?: readonly RunStatus[];
  /** The id of the problems for which they would be refused. */
  readonly refusal?: string;
}

/** How a command appears in the help. */
export interface Usage {
  readonly name: string;
  readonly summary: string;
  /** Its arguments in each example. */
  readonly examples: readonly string[];
}

/** Where the embedded cloud keeps its state unless told otherwise. */
export const DEFAULT_STATE_DIR = ".stepline";

const LONGEST_STAGE_SECONDS = 900;
const UNIT_MS = { m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Parses a whole number from 1 up. */
export function parseCount(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a whole number, at least 1.");
}

function parseShortId(text: string): string {
  if (/^[\da-f]{6}$/i.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError("Give the id as it was printed: six hexadecimal digits, such as 3698e1.");
}

function parseTimeout(text: string): number {
  if (Number(text) > 0 && Number(text) <= LONGEST_STAGE_SECONDS) return Number(text);
  throw new InvalidArgumentError(`Give a number of seconds, up to Lambda's limit of ${LONGEST_STAGE_SECONDS}.`);
}

/** Refuses an empty name. */
export function parseName(text: string): string {
  if (text) return text;
  throw new InvalidArgumentError("It is empty.");
}

/** Parses an ISO date or time. A date alone is midnight UTC, and a time must name its offset. */
export function parseDate(text: string): Date {
  const [, day] = /^(\d{4}-\d\d-\d\d)(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d))?$/.exec(text) ?? [];
  // Date would take 30 February for a day in March.
  if (day && new Date(day).toJSON()?.startsWith(day) && new Date(text).toJSON()) return new Date(text);
  throw new InvalidArgumentError("Give a real date as 2026-03-31, or a time with its offset as 2026-03-31T06:00:00Z.");
}

function parseIndices(text: string, what: string, scopes: string): number[] {
  if (/^\d+([.,]\d+)*$/.test(text)) return text.split(/[.,]/).map(Number);
  throw new InvalidArgumentError(`Give ${what}, such as 3, or in nested ${scopes}, outermost first, 3.0.`);
}

/** Parses the indices of an item. */
export function parseItem(text: string): number[] {
  return parseIndices(text, "the item's index", "lists");
}

function parseRound(text: string): number[] {
  return parseIndices(text, "the round's number from 0", "loops");
}

/** Parses what `parseDate` does, or a time ago such as 90m, 6h or 2d. */
export function parseMoment(text: string): Date {
  const [, count, unit] = /^(\d{1,5})([mhd])$/.exec(text) ?? [];
  return unit ? new Date(Date.now() - Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS]) : parseDate(text);
}

/** Gathers the values of an option that may be repeated. */
export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

/** `--item`, with the end of its help. */
export function itemOption(more = ""): Option {
  return new Option("--item <indices>", `which item of a list, such as 3, or 3.0 in nested lists${more}`).argParser(
    parseItem,
  );
}

/** `--round`, which goes with `--item`. */
export function roundOption(): Option {
  return new Option("--round <numbers>", "which round of a loop, counting from 0").argParser(parseRound);
}

/** `--recompute`, for the commands that take a step's input. */
export function recomputeOption(): Option {
  return new Option(
    "--recompute",
    "take the input that today's code would give the step, to try a fix in a map before it",
  );
}

/** `--moved-to`, for an item that `--recompute` cannot find. */
export function movedToOption(): Option {
  return new Option("--moved-to <indices>", "recompute, and take the item from this index of today's list")
    .argParser(parseItem)
    .implies({ recompute: true });
}

/** Adds the options of a `RunFilter`. */
export function withTimesAndErrors(command: Command): Command {
  return command
    .option(
      "--since <time>",
      "only runs that started at or after this: a date, a time, or 90m, 6h or 2d ago",
      parseMoment,
    )
    .option("--until <time>", "only runs that started before this", parseMoment)
    .option("--stage <name>", "only runs that failed in this stage")
    .option("--kind <id>", "only runs with this kind of error, as `stepline status` lists it", parseShortId);
}

/** Adds the `RunFilterOptions`. */
export function withRunFilter(command: Command): Command {
  const statuses = (text: string, earlier?: string[]): string[] => collect(text.toUpperCase(), earlier);
  return withTimesAndErrors(command)
    .option(
      "--status <status>",
      "only runs that are failed (or timed out), timed_out, stopped or succeeded; repeatable",
      statuses,
    )
    .option(
      "--refusal <id>",
      "only runs that would be refused in this way, as `stepline plan` prints it",
      parseShortId,
    );
}

/** `--config`. */
export function configOption(): Option {
  return new Option("--config <json|@file>", "the job's config; a local run remembers it");
}

/** `--state-dir`. */
export function stateDirOption(): Option {
  const description = `where local runs are kept (default: ${DEFAULT_STATE_DIR})`;
  return new Option("--state-dir <dir>", description).argParser(parseName).conflicts("stack");
}

/** `--stack`, for a command that takes several. */
export function stacksOption(): Option {
  const description = "a deployed stack, in place of the embedded cloud; repeatable";
  return new Option("--stack <name>", description).argParser((name, earlier: string[] = []) => [
    ...earlier,
    parseName(name),
  ]);
}

/** `--type`. */
export function typeOption(): Option {
  return new Option("--type <type>", "the kind of state machine (default: standard)").choices(["standard", "express"]);
}

/** `--json`, for a command that prints how a run ended. */
export function jsonOption(): Option {
  return new Option("--json", "print the run's id, status, output, error and usage as JSON");
}

/** Adds a command, with its examples in its own help and the first of them in the program's. */
export function plainCommand(program: Command, { name, summary, examples }: Usage): Command {
  const lines = examples.map((example) => `stepline ${name} ${example}`.trimEnd());
  return program
    .command(name)
    .description(summary)
    .summary(`${summary}\n$ ${lines[0]}`)
    .addHelpText("after", `\nExamples:\n${lines.map((line) => `  $ ${line}`).join("\n")}`);
}

/** Adds a command that reads a job's file. Its action calls `openProject`. */
export function jobCommand(program: Command, usage: Usage): Command {
  return plainCommand(program, usage)
    .argument("<file>", "the module that exports the job")
    .option("--job <name>", "which job, if the file exports several");
}

/** Adds a command that works on stored runs, local or deployed. Its action calls `withRuns`. */
export function runsCommand(program: Command, usage: Usage): Command {
  return jobCommand(program, usage)
    .option("--stack <name>", "act on this deployed stack, not on the embedded cloud", parseName)
    .option("--id <id>", "the JobMachine's construct id, if the stack deploys the job more than once")
    .addOption(stateDirOption());
}

/** The options that say how stages run on the embedded cloud. */
export function localOptions(): Option[] {
  const timeout = `each local stage's timeout (default: its timeoutMs, or else ${LONGEST_STAGE_SECONDS})`;
  return [
    new Option("--tasks <file>", "a module whose `tasks` export fills the task steps (default: the job's file)"),
    new Option("--externals <packages>", "packages not to bundle, such as native addons, separated by commas"),
    new Option("--skip-waits", "run on virtual time; a callback still waits for its reply"),
    new Option("--stage-timeout <seconds>", timeout).argParser(parseTimeout),
    typeOption(),
  ].map((option) => option.conflicts("stack"));
}

/**
 * Adds a command that runs stages, local or deployed. Its action calls `withDeployment`. With `checksConfig`, the action
 * decides whether `--config` may go with `--stack`.
 */
export function deployingCommand(program: Command, usage: Usage, { checksConfig = false } = {}): Command {
  return localOptions().reduce(
    (command, option) => command.addOption(option),
    runsCommand(program, usage).addOption(configOption().conflicts(checksConfig ? [] : "stack")),
  );
}
