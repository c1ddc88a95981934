// Values as JSON. Plain JSON stays as it is; anything else becomes `{ "$stepline": [tag, ...] }`.
import { type ErrorData, FatalError, StageError } from "../pipeline/errors.ts";
import type { Codec } from "../pipeline/node.ts";
import { formatPath } from "../pipeline/validate.ts";

/** What `JSON.parse` can return. */
export type Json = null | boolean | number | string | readonly Json[] | { readonly [key: string]: Json };

/** The sole key of a tagged value, and of the envelope around a machine's input or output. */
export const MARK = "$stepline";

/** The codec of the stage with this name. */
export type Codecs = (stage: string) => Codec | undefined;

const DEEPEST = 1000;

// Remembering which codec an object came through lets it travel on inside tuples, lists and other stages' results.
const codecOwners = new WeakMap<object, string>();

/** Makes the codec of a stage responsible for an object from now on. */
export function claimForCodec(value: unknown, stage: string): void {
  if (Object(value) === value) codecOwners.set(value as object, stage);
}

const tagged = (...parts: Json[]): Json => ({ [MARK]: parts });

class Encoder {
  readonly #codecs: Codecs;
  readonly #path: PropertyKey[] = [];
  readonly #open = new Set<object>();

  constructor(codecs: Codecs) {
    this.#codecs = codecs;
  }

  encode(value: unknown): Json {
    switch (typeof value) {
      case "string":
      case "boolean":
        return value;
      case "number":
        if (Object.is(value, -0)) return tagged("number", "-0");
        return Number.isFinite(value) ? value : tagged("number", String(value));
      case "undefined":
        return tagged("undefined");
      case "bigint":
        return tagged("bigint", String(value));
      case "symbol":
        return this.#refuse("a symbol");
      default:
        return value === null ? null : this.#enter(value as object);
    }
  }

  #enter(value: object): Json {
    if (this.#open.has(value)) this.#refuse("a circular reference");
    if (this.#open.size > DEEPEST) this.#refuse(`nested more than ${DEEPEST} deep`);
    this.#open.add(value);
    const owner = codecOwners.get(value);
    const codec = owner === undefined ? undefined : this.#codecs(owner);
    const json = codec ? this.#throughCodec(value, owner as string, codec) : this.#object(value);
    this.#open.delete(value);
    return json;
  }

  #throughCodec(value: object, owner: string, codec: Codec): Json {
    const encoded = codec.encode(value);
    return tagged("codec", owner, encoded === value ? this.#object(value) : this.encode(encoded));
  }

  #object(value: object): Json {
    if (typeof value === "function") return this.#refuse("a function");
    if (value instanceof StageError) return tagged("StageError", this.encode(StageError.dataOf(value)));
    const prototype = Object.getPrototypeOf(value);
    if (prototype === null) return tagged("bare", this.#pairs(value));
    // By name, since test runners make objects in another realm.
    const kind: string | undefined = prototype.constructor?.name;
    switch (kind) {
      case "Object":
        if (Object.getPrototypeOf(prototype) !== null) break;
        return Object.hasOwn(value, MARK)
          ? tagged("object", this.#pairs(value))
          : Object.fromEntries(this.#pairs(value));
      case "Array": {
        const list = value as unknown[];
        const lastKey = Object.keys(list).at(-1);
        if (lastKey !== undefined && !/^\d+$/.test(lastKey)) this.#refuse(`an array with a property "${lastKey}"`);
        return this.#items(list);
      }
      case "Date":
        return tagged("Date", (value as Date).toJSON());
      case "Map":
      case "Set":
        return tagged(kind, this.#items([...(value as Iterable<unknown>)]));
      case "ArrayBuffer":
        return tagged(kind, Buffer.from(value as ArrayBuffer).toString("base64"));
      case "Buffer":
      case "Uint8Array":
        return tagged(kind, Buffer.from(value as Uint8Array).toString("base64"));
    }
    return this.#refuse(`an instance of ${kind || "a class"}`);
  }

  #items(list: readonly unknown[]): Json[] {
    const items: Json[] = [];
    for (let index = 0; index < list.length; index++) items.push(this.#at(index, list[index]));
    return items;
  }

  #pairs(record: object): [string, Json][] {
    if (Object.getOwnPropertySymbols(record).some((key) => Object.getOwnPropertyDescriptor(record, key)?.enumerable)) {
      this.#refuse("an object with a symbol key");
    }
    return Object.entries(record).map(([key, field]) => [key, this.#at(key, field)]);
  }

  #at(key: PropertyKey, value: unknown): Json {
    this.#path.push(key);
    const json = this.encode(value);
    this.#path.pop();
    return json;
  }

  #refuse(what: string): never {
    throw new FatalError(
      "UnsupportedValue",
      `${formatPath(this.#path.slice(0, 32))} is ${what}, which cannot be stored. Use plain data, or give the stage a codec.`,
    );
  }
}

const NO_CODECS: Codecs = () => undefined;

/** A value as JSON, or an `UnsupportedValue` error with the path of the field that would not arrive unchanged. */
export function encode(value: unknown, codecs: Codecs = NO_CODECS): Json {
  return new Encoder(codecs).encode(value);
}

function decodeTagged([tag, first, second]: readonly Json[], codecs: Codecs): unknown {
  const inner = (): never => decode(first as Json, codecs) as never;
  const bytes = (): Buffer => Buffer.from(first as string, "base64");
  switch (tag) {
    case "undefined":
      return undefined;
    case "number":
      return Number(first);
    case "bigint":
      return BigInt(first as string);
    case "Date":
      return new Date((first as string | null) ?? Number.NaN);
    case "Map":
      return new Map(inner());
    case "Set":
      return new Set(inner());
    case "Buffer":
      return bytes();
    case "Uint8Array":
      return new Uint8Array(bytes());
    case "ArrayBuffer":
      return new Uint8Array(bytes()).buffer;
    case "object":
      return Object.fromEntries(inner());
    case "bare":
      return Object.setPrototypeOf(Object.fromEntries(inner()), null);
    case "StageError":
      return new StageError(inner() as ErrorData);
    case "codec": {
      const codec = codecs(first as string);
      if (!codec) {
        throw new FatalError(
          "MissingCodec",
          `A stored value needs the codec of stage "${first}". Put that codec back.`,
        );
      }
      const value = codec.decode(decode(second as Json, codecs));
      claimForCodec(value, first as string);
      return value;
    }
    default:
      throw new FatalError("UnsupportedValue", `A stored value has the unknown tag "${tag}". Upgrade stepline.`);
  }
}

/** The value that `encode` was given. It shares nothing with `json`, so a stage may keep or change it. */
export function decode(json: Json, codecs: Codecs = NO_CODECS): unknown {
  if (typeof json !== "object" || json === null) return json;
  if (Array.isArray(json)) return json.map((item) => decode(item, codecs));
  const record = json as Record<string, Json>;
  if (Object.hasOwn(record, MARK)) return decodeTagged(record[MARK] as Json[], codecs);
  // Spreading defines the keys, so assigning to one named `__proto__` is safe.
  const copy: Record<string, unknown> = { ...record };
  for (const key of Object.keys(record)) copy[key] = decode(record[key] as Json, codecs);
  return copy;
}

/** Whether JSON text holds no tagged value, and so means the same to any reader. */
export function isPlain(text: string): boolean {
  return !text.includes(`{"${MARK}":[`);
}
