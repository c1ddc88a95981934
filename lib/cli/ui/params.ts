// Reads what an address or a form says.
import { requireDate } from "../../client/schedule/calendar.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { checkJson } from "../arguments/json-check.ts";
import { parseItem } from "../arguments/options.ts";

/** A field's text, unless it is empty. */
export function textOf(params: URLSearchParams, name: string): string | undefined {
  return params.get(name) || undefined;
}

/** The texts of a field that may come several times. */
export function textsOf(params: URLSearchParams, name: string): string[] {
  return [...new Set(params.getAll(name).filter(Boolean))];
}

/** A field's text, refusing none. */
export function required(params: URLSearchParams, name: string, subject: string): string {
  const text = textOf(params, name);
  if (text === undefined) throw new UsageError(`Give ${subject}.`);
  return text;
}

/** The run that a view is about. */
export function runIdOf(params: URLSearchParams): string {
  return required(params, "run", "the id of a run");
}

/** The indices of an item, if one is named. */
export function itemOf(params: URLSearchParams): number[] | undefined {
  const text = textOf(params, "item");
  return text === undefined ? undefined : parseItem(text.trim());
}

/** The first round to read of a long loop, if one is given. */
export function roundOf(params: URLSearchParams): number | undefined {
  const text = textOf(params, "round");
  return text === undefined ? undefined : Number(text);
}

/** A date such as 2026-03-31, if there is one. */
export function dateOf(params: URLSearchParams, name: string): string | undefined {
  const text = textOf(params, name);
  if (text !== undefined) requireDate(`"${name}"`, text);
  return text;
}

/** A field's JSON; undefined if it is empty. Unlike an argument, it cannot name a file. */
export function jsonOf(params: URLSearchParams, name: string, subject: string): unknown {
  const text = params.get(name) ?? "";
  if (!text.trim()) return undefined;
  checkJson(subject, text);
  return JSON.parse(text);
}
