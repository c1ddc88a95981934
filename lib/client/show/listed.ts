// A step inside a list.
import type { SkimmedCalls } from "../../store/skim.ts";
import type { FailedItem, ItemCounts, ItemStatus, StepStatus } from "../detail.ts";
import { runErrorOf } from "../outcome.ts";
import { allCallsOf, callsOf, retriesOf, spansByExecution } from "./effort.ts";
import {
  type Findings,
  isPlainItem,
  type ListFacts,
  type StepFacts,
  statusOfUncalled,
  statusUnderWay,
} from "./facts.ts";
import type { StepOutcome } from "./outcomes.ts";
import { inputPreview } from "./previews.ts";

const MOST_WAITING_NAMED = 5;

/** Orders the indices of items. */
export function inListOrder(a: readonly number[], b: readonly number[]): number {
  return a.reduce((order, index, depth) => order || index - (b[depth] as number), 0);
}

function plainCalls({ instances }: ListFacts): SkimmedCalls[] {
  return instances.flatMap(({ plain }) => plain);
}

/** The items whose last call failed, in list order. */
export function failedItems(facts: StepFacts): FailedItem[] {
  const { outcomes, blamed } = facts;
  const failures: FailedItem[] = [];
  for (const { entry, item, handled, voidedBy } of outcomes) {
    if (voidedBy || !entry.failure) continue;
    const input = entry.preview === undefined ? undefined : inputPreview(entry.preview);
    failures.push({ item, handled, attempts: entry.calls, input, error: runErrorOf(entry.failure) });
  }
  const item = blamed?.item?.join();
  const isRecorded = ({ entry, item: other, voidedBy }: StepOutcome): boolean =>
    !voidedBy && Boolean(entry.done || entry.failure) && other.join() === item;
  if (blamed?.item && !outcomes.some(isRecorded) && !isPlainItem(facts, blamed.item))
    failures.push({ item: blamed.item, handled: false, attempts: 1, error: runErrorOf(blamed) });
  return failures.sort((a, b) => inListOrder(a.item, b.item));
}

/** What has become of an item's last call, unless that is among the `failedItems`. */
export function statusOfItem({ record }: StepFacts, { entry, voidedBy, undone, isPaused }: StepOutcome): ItemStatus {
  if (undone) return "UNDONE";
  if (voidedBy && !isPaused) return "VOIDED";
  if (!voidedBy && (entry.done || entry.failure)) return entry.done ? "SUCCEEDED" : "FAILED";
  if (record.status !== "RUNNING") return "UNFINISHED";
  return voidedBy ? "RUNNING" : "WAITING";
}

function countItems(facts: StepFacts, { total, isLoop, unreadRounds }: ListFacts, plain: number): ItemCounts {
  const live = facts.outcomes.filter(({ voidedBy }) => !voidedBy);
  const failures = failedItems(facts);
  const handled = failures.filter((failure) => failure.handled).length;
  const statuses = facts.outcomes.map((outcome) => statusOfItem(facts, outcome));
  const countOf = (status: ItemStatus): number => statuses.filter((other) => other === status).length;
  const [undone, running, unfinished] = [countOf("UNDONE"), countOf("RUNNING"), countOf("UNFINISHED")];
  const waiting = facts.outcomes.filter((_, at) => statuses[at] === "WAITING").map(({ item }) => item);
  return {
    // A list that has been set aside counts no items, though its steps tell of them.
    total: Math.max(total, plain + live.length),
    ...(isLoop && { areRounds: true }),
    ...(unreadRounds > 0 && { unreadRounds }),
    ...(undone > 0 && { undone }),
    ...(running > 0 && { running }),
    ...(unfinished > 0 && { unfinished }),
    succeeded: plain + countOf("SUCCEEDED"),
    failed: failures.length - handled,
    handled,
    waiting: waiting.length,
    ...(waiting.length > 0 && { firstWaiting: waiting.sort(inListOrder).slice(0, MOST_WAITING_NAMED) }),
    retries: retriesOf(facts),
    cutShort: facts.outcomes
      .flatMap(({ entry }) => allCallsOf(facts, entry))
      .reduce((sum, { cutShort }) => sum + cutShort, 0),
    voided: countOf("VOIDED"),
    failures,
  };
}

function statusOf(facts: StepFacts, list: ListFacts, items: ItemCounts): StepStatus {
  const { record, kind, blamed, outcomes, formerCalls, undoing } = facts;
  const isShort = items.succeeded + items.handled + (items.undone ?? 0) < items.total;
  if (record.status === "RUNNING") {
    if (items.waiting > 0) return statusUnderWay(kind);
    if (items.running) return "RUNNING";
    if (isShort && list.isOpen && (list.leads || outcomes.length + items.succeeded > 0)) return "RUNNING";
  }
  if (items.failed > 0 || (blamed && isShort)) return "FAILED";
  if (items.unfinished) return "UNFINISHED";
  if (items.succeeded + items.handled === 0) {
    if (items.undone || items.voided > 0) return items.undone ? "UNDONE" : "VOIDED";
    return !undoing?.isOwed && formerCalls.some(({ entry }) => entry.done) ? "SUCCEEDED" : statusOfUncalled(facts);
  }
  if (isShort && list.isOpen) return "UNFINISHED";
  return items.handled > 0 ? "HANDLED" : "SUCCEEDED";
}

/** What a step has done with the items of its list. */
export function findListed(facts: StepFacts, list: ListFacts): Findings {
  const plain = plainCalls(list);
  const plainCount = plain.reduce((sum, { indices }) => sum + indices.length, 0);
  const items = countItems(facts, list, plainCount);
  const status = statusOf(facts, list, items);
  const error = facts.blamed ? runErrorOf(facts.blamed) : items.failures.find(({ handled }) => !handled)?.error;
  const called = [...facts.outcomes, ...facts.formerCalls];
  return {
    status,
    attempts: called.reduce((calls, { entry }) => calls + entry.calls, plainCount),
    retries: items.retries,
    timeline: spansByExecution(
      called.flatMap(({ entry }) => callsOf(facts, entry)),
      plain,
    ),
    ...(status === "FAILED" && { error }),
    items,
  };
}
