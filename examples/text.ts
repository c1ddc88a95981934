import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** A file's content is at fault, so reading it again will not help. */
export class BadFile extends Error {
  override name = "BadFile";
}

/** The text of a file in UTF-8, or in UTF-16 with a byte order mark. Other encodings could only be guessed. */
export function textOf(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new BadFile(`${file} is not UTF-8 or UTF-16 text. Save it as UTF-8.`, { cause });
  }
}

/** Parses JSON, naming the file if it is malformed. */
export function jsonOf(text: string, file: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new BadFile(`${file} is not valid JSON: ${(cause as Error).message}`, { cause });
  }
}
