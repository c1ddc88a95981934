import { createHash, type Hash, hash } from "node:crypto";
import type { Json } from "./encoding.ts";

const DIGEST_LENGTH = 22;
const CHUNK_LENGTH = 64 * 1024;

/** 132 bits of SHA-256, safe in a key or a URL. */
export function hashText(text: string): string {
  return hash("sha256", text, "base64url").slice(0, DIGEST_LENGTH);
}

/** The hash of a value's JSON with its keys sorted, so equal for equal values. A large one is hashed as it is written. */
export function digestOf(root: Json): string {
  let text = "";
  let stream: Hash | undefined;
  function write(json: Json): void {
    if (typeof json !== "object" || json === null) {
      text += JSON.stringify(json);
    } else if (Array.isArray(json)) {
      text += "[";
      for (let index = 0; index < json.length; index++) {
        if (index > 0) text += ",";
        write(json[index]);
      }
      text += "]";
    } else {
      text += "{";
      for (const [index, key] of Object.keys(json).sort().entries()) {
        text += `${index > 0 ? "," : ""}${JSON.stringify(key)}:`;
        write((json as Record<string, Json>)[key] as Json);
      }
      text += "}";
    }
    if (text.length < CHUNK_LENGTH) return;
    stream = (stream ?? createHash("sha256")).update(text);
    text = "";
  }
  write(root);
  return stream ? stream.update(text).digest("base64url").slice(0, DIGEST_LENGTH) : hashText(text);
}
