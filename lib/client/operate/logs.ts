// A run's lines in the job's log group. The embedded cloud answers the same request as CloudWatch Logs.

import type { CloudWatchLogsClient, FilteredLogEvent } from "@aws-sdk/client-cloudwatch-logs";
import { hashText } from "../../store/digest.ts";
import { callAws } from "../../store/fault.ts";
import { type RunRecord, runNotFound } from "../../store/runs.ts";
import type { Target } from "../deployment.ts";
import { DROPPED_STREAM, isRuntimeEvent, splitLine } from "../log-events.ts";
import { requirePageSize } from "../paging.ts";
import { quota } from "../quota.ts";
import { Refusal, refuse } from "../refusal.ts";
import type { LogFilter } from "./log-filter.ts";
import { laterUseFinder, type Subject, subjectMatcher } from "./log-subject.ts";

/** Which lines of a run, and which page of them. */
export interface LogsOptions extends LogFilter {
  /** The most lines on the page, from 1 to 10,000. @default 1,000 */
  readonly limit?: number;
  /** The `next` of the page before. @default the oldest line comes first */
  readonly after?: string;
}

/** One line that a run has logged. */
export interface LogLine {
  readonly time: Date;
  readonly level: string;
  readonly message: string;
  readonly stage?: string;
  /** The key of the use of `stage`, such as `load#2`, unless it is the first. */
  readonly step?: string;
  readonly item?: readonly number[];
  readonly attempt?: number;
  /** Set on the runtime's own lines. */
  readonly event?: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Some lines, oldest first. */
export interface LogsPage {
  readonly lines: readonly LogLine[];
  /** The `after` of what follows: the next page, or else the lines that will have come by then. */
  readonly next: string;
  /** Whether there is a next page now. This one may be short or empty all the same. */
  readonly more: boolean;
  /** Set on the first page if a state folder no longer has the run's oldest lines. */
  readonly startIsDropped?: true;
}

/** The time of the last line that has been read from a stream, and short hashes of the ids of those with that time. */
type Mark = readonly [time: number, ids: readonly string[]];

/** Streams arrive at their own pace, so each pass goes back a little, and the marks keep it from repeating a line. */
interface Cursor {
  readonly since: number;
  readonly until?: number;
  readonly token?: string;
  readonly marks: Readonly<Record<string, Mark>>;
}

const LARGEST_PAGE = 10_000;
const LATEST_ARRIVAL_MS = 60_000;
// A call may outlive its run by Lambda's longest timeout.
const AFTERMATH_MS = 16 * 60_000;
// An account may call FilterLogEvents only a few times a second.
const awaitTurnToFilter = quota(10, 250);
const logClients = new WeakMap<object, CloudWatchLogsClient>();

async function filterEvents(
  target: Target,
  runId: string,
  { since, until, token }: Cursor,
  limit: number,
): Promise<[FilteredLogEvent[], string | undefined]> {
  const { clients, logGroupName, hostId } = target;
  if (logGroupName === undefined) {
    throw new Refusal(
      "InvalidInput",
      `The deployment of job "${target.job.name}" does not name its log group. Deploy it again.`,
    );
  }
  const { CloudWatchLogsClient, FilterLogEventsCommand } = await import("@aws-sdk/client-cloudwatch-logs");
  const { region, credentials, endpoint, requestHandler } = clients.dynamodb.config;
  const client = logClients.get(clients) ?? new CloudWatchLogsClient({ region, credentials, endpoint, requestHandler });
  logClients.set(clients, client);
  // A pattern has no escapes that can be relied on, so an id is cut at its first unusual character.
  const start = runId.replace(/[^\w.:/ -].*/s, "");
  const filterPattern = `{ $.run = "${start === runId ? runId : `${start}*`}" }`;
  if (hostId === undefined) await awaitTurnToFilter(target);
  const request = { logGroupName, filterPattern, startTime: since, endTime: until, nextToken: token, limit };
  const { events = [], nextToken } = await callAws(
    `read log group ${logGroupName}`,
    client.send(new FilterLogEventsCommand(request)),
  );
  return [events, nextToken];
}

function lineOf(
  { job: { name } }: Target,
  runId: string,
  { timestamp = 0, message: text = "" }: FilteredLogEvent,
): [LogLine, Subject] | undefined {
  let parsed: Record<string, unknown>;
  try {
    parsed = JSON.parse(text.slice(text.indexOf("{")));
  } catch {
    return undefined;
  }
  const { job, run, level = "INFO", isMetric, message = isMetric ? "metric" : "", ...about } = splitLine(parsed);
  const { subject, attempt, fields } = about;
  if (job !== name || run !== runId) return undefined;
  const { event, ...others } = fields;
  const own = isRuntimeEvent(event, message) ? { event, fields: others } : { fields };
  const line = {
    time: new Date(timestamp),
    level: String(level),
    message: String(message),
    stage: subject.stage,
    item: subject.item,
    attempt,
    ...own,
  } as LogLine;
  return [line, subject as Subject];
}

function cursorFor(record: RunRecord, after: string | undefined): Cursor {
  const starts = [record, ...record.earlier, record.owner].map(({ startedAt }) => startedAt);
  let cursor: Cursor = { since: Math.min(...starts) - LATEST_ARRIVAL_MS, marks: {} };
  try {
    if (after !== undefined) cursor = JSON.parse(Buffer.from(after, "base64url").toString());
    if (typeof cursor.since !== "number" || !cursor.marks) throw new TypeError();
  } catch {
    throw new Refusal(
      "InvalidInput",
      "That is not the cursor of a page of logs. Pass the one that the page before gave.",
    );
  }
  const until = record.ending && Math.max(record.ending.endedAt, ...starts) + AFTERMATH_MS;
  return cursor.token ? cursor : { ...cursor, until };
}

/** The events that have not been read before, and the marks after them. */
function unread(events: readonly FilteredLogEvent[], before: Cursor["marks"]): [FilteredLogEvent[], Cursor["marks"]] {
  const marks = { ...before };
  const fresh = events.filter(({ logStreamName = "", eventId = "", timestamp = 0 }) => {
    const [stream, id] = [logStreamName, eventId].map((text) => hashText(text).slice(0, 6)) as [string, string];
    const [time, ids] = marks[stream] ?? [-Infinity, []];
    if (timestamp < time || (timestamp === time && ids.includes(id))) return false;
    marks[stream] = [timestamp, timestamp === time ? [...ids, id] : [id]];
    return true;
  });
  return [fresh, marks];
}

function advanced(cursor: Cursor, token: string | undefined, marks: Cursor["marks"]): Cursor {
  const recent = Object.values(marks).reduce((most, [time]) => Math.max(most, time - LATEST_ARRIVAL_MS), cursor.since);
  const kept = Object.fromEntries(Object.entries(marks).filter(([, [time]]) => time >= recent));
  return token ? { ...cursor, token, marks } : { since: recent, marks: kept };
}

/** One page of a run's log lines. They outlast a run that has expired. */
export async function readLogs(
  target: Target,
  runId: string,
  { limit = 1000, after, ...filter }: LogsOptions,
): Promise<LogsPage> {
  requirePageSize(limit, LARGEST_PAGE, "lines");
  const record = (runId && (await target.runs.get(runId))) || refuse(runNotFound(target.job.name, runId));
  const [indicesNow, laterUse] = await Promise.all([
    subjectMatcher(target, record, filter),
    laterUseFinder(target, record),
  ]);
  const cursor = cursorFor(record, after);
  const [events, token] = await filterEvents(target, runId, cursor, limit);
  const isNotice = ({ logStreamName }: FilteredLogEvent): boolean => logStreamName === DROPPED_STREAM;
  const hasLostLines = events.some((event) => isNotice(event) && lineOf(target, runId, event));
  const [fresh, marks] = unread(
    events.filter((event) => !isNotice(event)),
    cursor.marks,
  );
  const lines = fresh.flatMap((event) => {
    const [line, subject] = lineOf(target, runId, event) ?? [];
    const indices = subject && indicesNow(subject);
    const step = subject && laterUse(subject);
    return line && indices ? { ...line, ...(step && { step }), ...(indices.length > 0 && { item: indices }) } : [];
  });
  return {
    lines,
    next: Buffer.from(JSON.stringify(advanced(cursor, token, marks))).toString("base64url"),
    more: token !== undefined,
    ...(after === undefined && hasLostLines && { startIsDropped: true }),
  };
}
