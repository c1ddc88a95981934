import type { ErrorKind, ShownStatus, StepDetail, StepStatus } from "../../client/index.ts";
import { plainMessage } from "../../client/plain-message.ts";
import { type ErrorSummary, errorLine, summarize } from "../../pipeline/error-summary.ts";
import { nameOf } from "../../pipeline/site.ts";
import { oneLine, paintResult } from "./terminal.ts";

const BRIEF_LENGTH = 80;

/** The start of a user's text, on one line. */
export function brief(text: string): string {
  return oneLine(text.length > BRIEF_LENGTH ? `${text.slice(0, BRIEF_LENGTH - 1)}…` : text);
}

/** The start of an error and its causes, on one line. */
export function briefError(error: ErrorSummary): string {
  return brief(errorLine({ ...error, message: plainMessage(error.message) }));
}

/** A duration as a person would say it. */
export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 60) return `${minutes} min ${Math.floor(ms / 1000) % 60} s`;
  const hours = Math.floor(minutes / 60);
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** A time in UTC, to the second. */
export function formatTime(time: Date): string {
  return time.toISOString().replace(/\.\d+/, "");
}

/** One use of a step, numbered from the second on, such as `load#2`. */
export function useLabel(key: string): string {
  return oneLine((key.endsWith("#1") && nameOf(key)) || key.replace(/#1$/, ""));
}

/** What a step of a run is called. A map or a list has a key that says nothing. */
export function titleOf({ key, name, kind }: StepDetail): string {
  return kind === "inline" ? oneLine(name) : useLabel(key);
}

/** A step with the item that it is working on, such as `parse[3][0]`. */
export function stepLabel(stage: string, item: readonly number[] = []): string {
  return oneLine(stage) + item.map((index) => `[${index}]`).join("");
}

/** A kind of error in a few words. */
export function kindLabel({ name, pattern }: ErrorKind): string {
  return brief(`${name}: ${pattern}`);
}

/** The fields of a log line, as `name=value`. */
export function formatFields(fields: object): string {
  return Object.entries(fields)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(" ");
}

const STATUS_COLORS = {
  SUCCEEDED: "green",
  RUNNING: "cyan",
  QUEUED: "cyan",
  WAITING: "cyan",
  FAILED: "red",
  TIMED_OUT: "red",
  STOPPED: "yellow",
  HANDLED: "yellow",
  UNFINISHED: "yellow",
  UNDONE: "yellow",
  NOT_NEEDED: "dim",
  NOT_REACHED: "dim",
  VOIDED: "dim",
} as const;

/** The status of a run or a step in its colour, for stdout. */
export function paintStatus(status: ShownStatus | StepStatus, text: string = status): string {
  return paintResult[STATUS_COLORS[status]](text);
}

function readable(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // Before its own toJSON, which makes a list of numbers of a Buffer.
  const original = this[key];
  if (original instanceof Uint8Array || original instanceof ArrayBuffer) {
    return Buffer.from(original as Uint8Array).toString("base64");
  }
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value))) return String(value);
  if (value instanceof Map && [...value.keys()].every((name) => typeof name === "string")) {
    return Object.fromEntries(value);
  }
  if (value instanceof Map || value instanceof Set) return [...value];
  return value instanceof Error ? { ...value, ...summarize(value) } : value;
}

/** A value as JSON for people to read: dates, big integers and bytes as strings, maps as objects, sets as lists. */
export function readableJson(value: unknown, indent = 0): string {
  return JSON.stringify(value, readable, indent) ?? "undefined";
}
