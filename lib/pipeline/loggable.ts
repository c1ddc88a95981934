// HTTP clients keep credentials in an error's fields, and publish them through `toJSON`. So whatever is logged is first
// copied as plain data, in which each error is its summary alone.
import { types } from "node:util";
import { errorLine, fieldOf, isError, summarize } from "./error-summary.ts";

/** Where axios, got, ky and their like keep an exchange, with its headers and body. */
const EXCHANGE_KEYS = new Set(["config", "options", "request", "response", "headers"]);

/** The keys to log. Those of `{ ...error }` are an error's own, though it is an error no longer. */
function keysOf(value: object): string[] {
  const keys = Object.keys(value);
  const isCopiedError =
    keys.includes("stack") ||
    (keys.includes("name") && /(Error|Exception)$/.test(String(fieldOf(value, "name")))) ||
    (keys.includes("response") && fieldOf(fieldOf(value, "config"), "headers") !== undefined);
  const isExchange = (key: string): boolean => EXCHANGE_KEYS.has(key) && typeof fieldOf(value, key) === "object";
  return isCopiedError ? keys.filter((key) => !isExchange(key)) : keys;
}

function copy(value: unknown, parents: readonly unknown[]): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "function") return undefined;
  if (typeof value !== "object" || value === null) return value;
  if (isError(value)) return summarize(value);
  if (parents.includes(value)) throw new TypeError("It is circular.");
  const json: unknown = "toJSON" in value && typeof value.toJSON === "function" ? value.toJSON() : value;
  const path = [...parents, value];
  if (json !== value) return copy(json, path);
  if (Array.isArray(value) || types.isMap(value) || types.isSet(value)) {
    return Array.from(value as Iterable<unknown>, (item) => copy(item, path));
  }
  return Object.fromEntries(keysOf(value).map((key) => [key, copy(Reflect.get(value, key), path)]));
}

function loggable(read: () => unknown): unknown {
  try {
    return copy(read(), []);
  } catch {
    // What is circular is mostly a socket or a request, which holds credentials too.
    return "[circular or unreadable]";
  }
}

/** A message as plain data. Without types, anything can be passed for one. */
export function loggableMessage(message: unknown): string {
  if (isError(message)) return errorLine(summarize(message));
  return typeof message === "string" ? message : String(JSON.stringify(loggable(() => message)));
}

/** The fields of a line as plain data. An error that is given in their place becomes the field `error`. */
export function loggableFields(given: unknown): Record<string, unknown> {
  const fields: Record<string, unknown> = isError(given) ? { error: given } : Object(given);
  return Object.fromEntries(keysOf(fields).map((key) => [key, loggable(() => fields[key])]));
}
