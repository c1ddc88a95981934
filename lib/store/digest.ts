import { hash } from "node:crypto";
import type { Json } from "./encoding.ts";

const DIGEST_LENGTH = 22;

/** 132 bits of SHA-256, safe in a key or a URL. */
export function hashText(text: string): string {
  return hash("sha256", text, "base64url").slice(0, DIGEST_LENGTH);
}

function canonical(json: Json): string {
  if (typeof json !== "object" || json === null) return JSON.stringify(json);
  if (Array.isArray(json)) return `[${json.map(canonical).join()}]`;
  const record = json as Record<string, Json>;
  const fields = Object.keys(record)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonical(record[key] as Json)}`);
  return `{${fields.join()}}`;
}

/** Equal for equal values, whatever the order of their keys. */
export function digestOf(json: Json): string {
  return hashText(canonical(json));
}
