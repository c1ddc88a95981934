import { count } from "../../client/count.ts";
import type { Json } from "../../store/encoding.ts";
import { type Difference, textOf } from "../operate/differences.ts";
import { note, oneLine, paintResult, printResult } from "./terminal.ts";

const LENGTHS = { whole: 120, before: 30 };

/** Both sides as text. Long ones are cut to the stretch in which they first differ. */
function excerpts({ stored, now }: Difference): (string | undefined)[] {
  const textOrNone = (side: Json | undefined): string | undefined => (side === undefined ? side : textOf(side));
  const texts = [stored, now].map(textOrNone);
  const [first = "", second = ""] = texts;
  if (Math.max(first.length, second.length) <= LENGTHS.whole) return texts;
  let same = 0;
  while (same < first.length && first[same] === second[same]) same++;
  const from = Math.max(0, same - LENGTHS.before);
  const to = from + LENGTHS.whole;
  return texts.map((text) => text && `${from > 0 ? "…" : ""}${text.slice(from, to)}${to < text.length ? "…" : ""}`);
}

function verdictOn(found: readonly Difference[]): string {
  if (found.length === 0) return "It is the same as the stored result.";
  const has = (path: string, side: "stored" | "now"): boolean =>
    found.some((other) => other.path === path && side in other);
  if (!has("error", "stored") && !has("output", "stored") && (has("error", "now") || has("output", "now")))
    return "The run has stored no result to compare it with.";
  if (has("error", "stored"))
    return has("error", "now")
      ? "It fails with another error than in the run."
      : "It failed in the run, and now succeeds.";
  if (has("error", "now")) return "It succeeded in the run, and now fails.";
  return `It differs from the stored result in ${count(found.length, "place")}.`;
}

/** Prints each difference, and what they come to. */
export function printDifferences(found: readonly Difference[]): void {
  for (const difference of found) {
    const [stored, now] = excerpts(difference);
    if (stored !== undefined) printResult(paintResult.red(oneLine(`- ${difference.path}: ${stored}`)));
    if (now !== undefined) printResult(paintResult.green(oneLine(`+ ${difference.path}: ${now}`)));
  }
  note(verdictOn(found));
}
