import { randomUUID } from "node:crypto";
import type { PutEventsRequestEntry } from "@aws-sdk/client-eventbridge";
import type { Counts } from "../../client/prices.ts";
import { AwsError } from "./faults.ts";
import type { CloudOptions } from "./types.ts";

const MAX_ENTRIES = 10;
const MAX_REQUEST_BYTES = 1_048_576;
const BILLED_BYTES = 65_536;

/** EventBridge's PutEvents, which hands each entry to `onEvent`. */
export function putEvents(
  request: { Entries?: PutEventsRequestEntry[] },
  counts: Counts,
  onEvent: CloudOptions["onEvent"],
): object {
  const { Entries = [] } = request;
  if (Entries.length === 0 || Entries.length > MAX_ENTRIES) {
    throw new AwsError(
      "ValidationException",
      `PutEvents takes 1 to ${MAX_ENTRIES} entries, but got ${Entries.length}.`,
    );
  }
  if (Entries.reduce((sum, entry) => sum + sizeOf(entry), 0) >= MAX_REQUEST_BYTES) {
    throw new AwsError("ValidationException", "Total size of the entries in the request is over the limit.");
  }
  const results = Entries.map((entry) => {
    if (!entry.Source || !entry.DetailType || !entry.Detail) {
      return { ErrorCode: "InvalidArgument", ErrorMessage: "Source, DetailType and Detail are required." };
    }
    counts.events += Math.ceil(sizeOf(entry) / BILLED_BYTES);
    onEvent?.(entry.Time === undefined ? entry : { ...entry, Time: new Date(Number(entry.Time) * 1000) });
    return { EventId: randomUUID() };
  });
  return { Entries: results, FailedEntryCount: results.filter((result) => result.ErrorCode).length };
}

function sizeOf({ Source, DetailType, Detail, Resources = [] }: PutEventsRequestEntry): number {
  return Buffer.byteLength([Source, DetailType, Detail, ...Resources].join(""));
}
