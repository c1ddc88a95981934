// Tells which errors are of one kind: those of one stage that differ only in the data that their messages quote.
import { type ErrorSummary, errorLine, shorten } from "../../pipeline/error-summary.ts";
import { hashText } from "../../store/digest.ts";
import type { FailedItem } from "../detail.ts";
import type { RunError } from "../outcome.ts";
import { plainMessage } from "../plain-message.ts";

/** What some errors have in common. */
export interface ErrorKind {
  /** A short id, which is the same in every run. */
  readonly kind: string;
  readonly stage: string;
  readonly name: string;
  /** The first line of the message and of its causes', and any that it introduces, with `*` for ids, numbers, amounts and quoted text. */
  readonly pattern: string;
  /** One of the errors. */
  readonly error: RunError;
}

const LONGEST_PATTERN = 300;
// The name of a property or a stage, an HTTP status, and the keys of a thrown object say what went wrong. The rest only says with what.
const DATA = new RegExp(
  [
    /(?<kept>\b(?:reading|setting|stage|step) ["'`“‘][^"'`”’]*["'`”’]|\b(?:status|code|HTTP):? ?[1-5]\d\d\b)/,
    /"(?:[^"\\]|\\.)*"?|(?<!\w)'[^']*'(?!\w)|(?!^\{ )\{.*\}/,
    /`[^`]*`|[“„][^“”]*[“”]|‘[^’]*’|«[^»]*»/,
    /\w+:\/\/\S+|[\w.+-]+@[\w.-]+/,
    // An id has a digit, or else six letters of hex that are no word. A time may end in the offset of its zone.
    /(?<![\w-])-?[\w-]*(?:\d|(?<![a-z])(?!decade|facade)[a-f]{6,}(?![a-z]))(?:[\w.:/-]*\w)?(?:(?<=:\d\d(?:\.\d+)?) ?[+-]\d\d(?::?\d\d)?\b)?/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

// By its shape, S3 cannot be told from the id A3, so the names that have a digit are listed.
const NAME =
  /^(?:s3|ec2|route53|k8s|ipv[46]|http\/?[23]|oauth2|x509|md5|crc32c?|sha-?(?:1|256|384|512)|utf-?(?:8|16|32)(?:[bl]e)?|latin1|base(?:32|64)(?:url)?|(?:u?int|float)(?:8|16|32|64)|arm64|x86_64)$/i;
// What follows a name in S3Client or s3:GetObject.
const NAME_ENDING = /:?(?:[A-Z][a-z]{2,})+$/;
const VERSION = /^v\d$/;

const isName = (word: string): boolean => VERSION.test(word) || NAME.test(word.replace(NAME_ENDING, ""));

// Signs that are written in letters. A dot after one is its own, unless it may end a sentence.
const LETTER_SIGN = String.raw`(?<!\p{L})(?:[Kk]r|zł|Kč|Ft|lei|лв|руб|Rs|Rp|RM)(?!\p{L})(?:\.(?= ?[*\p{Ll}]))?`;
// What is left of an amount once its digits are stars: its separators, and a currency's sign or code on either side.
const CURRENCY = String.raw`(?:(?:\b[A-Z]{1,3})?\p{Sc}|${LETTER_SIGN}|\b(?:${Intl.supportedValuesOf("currency").join("|")})\b)`;
const AMOUNT = new RegExp(String.raw`(?:-?${CURRENCY}\s?)?\*(?:[,'’\s]\*)*(?:,-)?(?:\s?${CURRENCY})?`, "gu");

// A line such as "The input is not valid:" only introduces the one that says what is wrong.
const OPENING = /^(?:.*[:[{]\s*\n)*.*/;

// JSON.parse cites its text with the quotes and line breaks in it, and with dots where it has cut it.
const NOT_JSON = /(?<=Unexpected token )'.', .{1,50}?(?= is not valid JSON)/s;

function generalized(message: string): string {
  const start = plainMessage(message).trimStart().slice(0, LONGEST_PATTERN).replace(NOT_JSON, "*, *");
  const [opening = ""] = OPENING.exec(start) ?? [];
  return opening
    .replace(/\s*\n\s*/g, " ")
    .replace(DATA, (found, kept: string | undefined) => kept ?? (isName(found) ? found : "*"))
    .replace(AMOUNT, "*");
}

function patternOf({ message, cause }: ErrorSummary): string {
  const caused = cause && errorLine({ name: cause.name, code: cause.code, message: patternOf(cause) });
  return caused ? `${generalized(message)}, caused by ${caused}` : generalized(message);
}

/** An id for some data that is short enough to type. */
export function shortId(data: readonly unknown[]): string {
  return Buffer.from(hashText(JSON.stringify(data)), "base64url").toString("hex", 0, 3);
}

/** The kind of an error. */
export function errorKindOf(error: RunError): ErrorKind {
  const { stage, name, code } = error;
  const pattern = shorten(patternOf(error), LONGEST_PATTERN);
  return { kind: shortId([stage, name, code, pattern]), stage, name, pattern, error };
}

/** Which runs, by the error that ended them. */
export interface ErrorFilter {
  /** Those that this stage failed. @default any */
  readonly stage?: string;
  /** Those whose error is of this kind, as `failures` names it. @default any */
  readonly kind?: string;
}

/** Whether a run with this error, or with none, passes a filter. */
export function passes(error: RunError | undefined, { stage, kind }: ErrorFilter): boolean {
  if (stage !== undefined && error?.stage !== stage) return false;
  return kind === undefined || (error !== undefined && errorKindOf(error).kind === kind);
}

/** Groups things by the kinds of their errors, the largest group first. Each keeps the order that it was given in. */
export function groupByKind<Failed extends { readonly error: RunError }>(
  failures: readonly Failed[],
): (readonly [ErrorKind, readonly [Failed, ...Failed[]]])[] {
  const groups = new Map<string, readonly [ErrorKind, [Failed, ...Failed[]]]>();
  for (const failed of failures) {
    const kind = errorKindOf(failed.error);
    const group = groups.get(kind.kind);
    if (group) group[1].push(failed);
    else groups.set(kind.kind, [kind, [failed]]);
  }
  return [...groups.values()].sort(([, a], [, b]) => b.length - a.length);
}

/** Groups a step's failed items by kind, with those that no fallback handled first. */
export function groupItems(failures: readonly FailedItem[] = []): ReturnType<typeof groupByKind<FailedItem>> {
  return [false, true].flatMap((handled) => groupByKind(failures.filter((item) => item.handled === handled)));
}
