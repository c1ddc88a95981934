// What a run waits for, in words that follow "waiting for". They hold the user's text as it is.
import { count } from "../count.ts";
import type { RunSummary, StepDetail } from "../detail.ts";
import { describeIndices } from "../units.ts";
import { describeWait } from "../waiting.ts";

/** Whether a step is waiting for a reply, in a run that goes on. */
export function takesReply({ kind, status, items }: StepDetail): boolean {
  return kind === "callback" && (status === "WAITING" || Boolean(items?.waiting));
}

/** The wait of such a step, with the first items or the round that it waits for. */
export function describeReply({ name, items, units }: StepDetail): string {
  const words = describeWait({ kind: "reply", name });
  if (!items?.firstWaiting) return words;
  const named = items.firstWaiting.map((item) => describeIndices(item, units));
  const more = items.waiting - named.length;
  const separator = units && units.length > 1 ? "; " : ", ";
  return `${words}: ${named.join(separator)}${more > 0 ? ` and ${count(more)} more` : ""}`;
}

/** Each wait once, however many items have it. The replies of the steps in `asking` are told by step. */
export function describeWaits({ waitingFor = [] }: RunSummary, asking: readonly StepDetail[] = []): string[] {
  const others = waitingFor.filter((wait) => wait.kind !== "reply" || !asking.some(({ name }) => name === wait.name));
  return [...asking.map(describeReply), ...new Set(others.map(describeWait))];
}
