// Where two stored values differ, by the paths that the user's code would take to get there.
import { formatPath } from "../../pipeline/validate.ts";
import { type Json, MARK } from "../../store/encoding.ts";

/** A place at which a result differs from the stored one. A side that does not have it is absent. */
export interface Difference {
  readonly path: string;
  readonly stored?: Json;
  readonly now?: Json;
}

/** A value that holds others, each under its part of a path. */
interface Holder {
  readonly type: string;
  readonly parts: ReadonlyMap<string, Json>;
}

type Pairs = readonly (readonly [Json, Json])[];

const property = (key: PropertyKey): string => formatPath([key]).slice(1);

function markOf(json: Json | undefined): readonly Json[] {
  return (json as Readonly<Record<string, Json[]>> | null | undefined)?.[MARK] ?? [];
}

function withFields(type: string, pairs: Pairs): Holder {
  return { type, parts: new Map(pairs.map(([key, value]) => [property(String(key)), value])) };
}

function holderOf(json: Json | undefined): Holder | undefined {
  if (json === null || typeof json !== "object") return undefined;
  if (Array.isArray(json)) return { type: "array", parts: new Map(json.map((value, at) => [property(at), value])) };
  const [type, content, encoded] = markOf(json);
  switch (type) {
    case undefined:
      return withFields("object", Object.entries(json));
    case "object":
    case "bare":
      return withFields(type, content as Pairs);
    case "StageError":
      return withFields(type, Object.entries(content as object));
    case "Map":
      return { type, parts: new Map((content as Pairs).map(([key, value]) => [`.get(${textOf(key)})`, value])) };
    case "Set":
      return { type, parts: new Map((content as Json[]).map((value) => [`.has(${textOf(value)})`, true])) };
    case "codec":
      return { type: `codec ${content}`, parts: new Map([["", encoded as Json]]) };
    default:
      return undefined;
  }
}

/** A stored value on one line, with the types that JSON does not have written out. No codec is run. */
export function textOf(json: Json): string {
  if (json === null || typeof json !== "object") return JSON.stringify(json);
  if (Array.isArray(json)) return `[${json.map(textOf).join(",")}]`;
  const [type, content, encoded] = markOf(json);
  const fields = (pairs: Pairs): string => `{${pairs.map((pair) => pair.map(textOf).join(":")).join(",")}}`;
  switch (type) {
    case undefined:
      return fields(Object.entries(json));
    case "object":
      return fields(content as Pairs);
    case "bare":
      return `[null prototype] ${fields(content as Pairs)}`;
    case "undefined":
      return type;
    case "number":
      return String(content);
    case "bigint":
      return `${content}n`;
    case "codec":
      return textOf(encoded as Json);
    default:
      return `${type}(${textOf(content as Json)})`;
  }
}

/** The places under a path at which two values differ. */
export function differencesAt(path: string, stored: Json | undefined, now: Json | undefined): Difference[] {
  const [before, after] = [holderOf(stored), holderOf(now)];
  if (before && before.type === after?.type) {
    const parts = [...new Set([...before.parts.keys(), ...after.parts.keys()])];
    const found = parts.flatMap((part) => differencesAt(path + part, before.parts.get(part), after.parts.get(part)));
    // Unlike that of an object's keys, the order of these is a part of the value.
    if (found.length > 0 || !["Map", "Set"].includes(before.type)) return found;
    if ([...after.parts.keys()].every((part, at) => part === parts[at])) return [];
  } else if (JSON.stringify(stored) === JSON.stringify(now)) return [];
  return [{ path, ...(stored !== undefined && { stored }), ...(now !== undefined && { now }) }];
}
