import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { UsageError } from "../pipeline/errors.ts";

const DEEPEST = 1000;

const PROBLEMS: Readonly<Record<string, string>> = {
  InvalidSymbol: "this is not a JSON value; text and keys need straight double quotes",
  PropertyNameExpected: "a key in double quotes should come here, and no comma after the last field",
  ValueExpected: "a value should come here",
  EndOfFileExpected: "there is more after the value; put several values in a list",
  InvalidCommentToken: "JSON has no comments",
  UnexpectedEndOfString: "this text has no closing quote on its line",
  InvalidEscapeCharacter: "this text has an unknown escape; write a backslash as \\\\",
  InvalidCharacter: "this text has a raw control character; write a tab as \\t",
};

let standardInput: Promise<Buffer> | undefined;

/** The file that an argument such as `@input.json` names. */
export function fileIn(argument: string | undefined): string | undefined {
  return argument?.startsWith("@") ? argument.slice(1) : undefined;
}

async function readText(subject: string, argument: string): Promise<string> {
  const file = fileIn(argument);
  if (file === undefined && argument !== "-") return argument;
  // Kept, because --watch reads its arguments again for each run.
  if (file === undefined) standardInput ??= buffer(process.stdin);
  const bytes = await (file === undefined ? (standardInput as Promise<Buffer>) : readFile(file)).catch((error) => {
    throw new UsageError(`${subject} cannot be read: ${error.code === "ENOENT" ? "no such file" : error.message}.`);
  });
  const { getBOMEncoding } = await import("@exodus/bytes/encoding-lite.js");
  const encoding = getBOMEncoding(bytes) ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes);
  // Bytes of another encoding come out as U+FFFD, or as NUL if they are UTF-16 with no byte order mark.
  const stray = text.search(Buffer.from(text).equals(bytes.subarray(-Buffer.byteLength(text))) ? /\0/ : /[\0\ufffd]/);
  if (stray < 0) return text;
  const line = text.slice(0, stray).split("\n").length;
  throw new UsageError(`${subject} is not ${encoding.toUpperCase()} text, at line ${line}. Save it as UTF-8.`);
}

function isRounded(literal: string, value: number): boolean {
  if (!Number.isFinite(value)) return true;
  return !Number.isSafeInteger(value) && /^-?\d+$/.test(literal) && String(value) !== literal;
}

/** Refuses, with its position, whatever `JSON.parse` would reject or silently change. */
async function check(subject: string, text: string): Promise<void> {
  const { visit, printParseErrorCode } = (await import("jsonc-parser")).default;
  const refuse = (problem: string, line: number, column: number): never => {
    throw new UsageError(`${subject} is not valid JSON at line ${line + 1}, column ${column + 1}: ${problem}.`);
  };
  const open: (Set<string> | undefined)[] = [];
  const enter = (keys: Set<string> | undefined, line: number, column: number): void => {
    if (open.push(keys) > DEEPEST) refuse(`it is nested more than ${DEEPEST} deep`, line, column);
  };
  visit(
    text,
    {
      onObjectBegin: (_offset, _length, line, column) => enter(new Set(), line, column),
      onArrayBegin: (_offset, _length, line, column) => enter(undefined, line, column),
      onObjectEnd: () => void open.pop(),
      onArrayEnd: () => void open.pop(),
      onObjectProperty(key, _offset, _length, line, column): void {
        if (open.at(-1)?.has(key)) refuse(`the key ${JSON.stringify(key)} comes twice`, line, column);
        open.at(-1)?.add(key);
      },
      onLiteralValue(value, offset, length, line, column): void {
        const literal = typeof value === "number" && text.slice(offset, offset + length);
        if (literal && isRounded(literal, value)) {
          refuse(`${literal} would be rounded to ${value}; write it as a string`, line, column);
        }
      },
      onError(code, _offset, _length, line, column): void {
        const name = printParseErrorCode(code);
        refuse(PROBLEMS[name] ?? name.replace(/\B[A-Z]/g, " $&").toLowerCase(), line, column);
      },
    },
    { disallowComments: true },
  );
}

/** The value of an option that is JSON, `@file`, or `-` for standard input. Undefined if the option was not given. */
export async function readJsonArgument(option: string, argument: string | undefined): Promise<unknown> {
  if (argument === undefined) return undefined;
  const subject = fileIn(argument) !== undefined || argument === "-" ? `${option} ${argument}` : option;
  const text = await readText(subject, argument);
  if (!text.trim()) throw new UsageError(`${subject} is empty, but it must be JSON.`);
  if (/^[\w./\\~-]+\.json$/.test(argument)) throw new UsageError(`To read a file, write ${option} @${argument}.`);
  await check(subject, text);
  return JSON.parse(text);
}
