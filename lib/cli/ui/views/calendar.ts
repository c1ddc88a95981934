// A schedule's times, and what became of each.

import type { Target } from "../../../client/deployment.ts";
import { READS_AT_ONCE } from "../../../client/paging.ts";
import { isHeld } from "../../../client/records.ts";
import { type Content, type Html, html } from "../../../client/report/html.ts";
import { STATUSES } from "../../../client/report/words.ts";
import { type Calendar, calendarOf } from "../../../client/schedule/calendar.ts";
import { Coverage, type Owed, ownRun } from "../../../client/schedule/coverage.ts";
import { type Slot, slotAt } from "../../../client/schedule/slot.ts";
import { WindowIndex } from "../../../client/schedule/windows.ts";
import { UsageError } from "../../../pipeline/errors.ts";
import { pool } from "../../../pipeline/eventually.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { textOf } from "../params.ts";
import { jobHeader } from "./job-header.ts";
import { button, table } from "./parts.ts";
import { type JobView, REFRESH_MS } from "./view.ts";

const MOST_TIMES = 200;
const DAY_MS = 24 * 3600_000;
const HOUR_MS = 3600_000;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTH = new Intl.DateTimeFormat("en-US", { month: "long", year: "numeric", timeZone: "UTC" });

/** What one page covers: the longest of a month, a week, a day and an hour that has few enough times. */
interface Period {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  /** Whether it is laid out in weeks. */
  readonly isMonth?: true;
}

const plusDays = (date: string, days: number): string =>
  new Date(Date.parse(date) + days * DAY_MS).toJSON().slice(0, 10);
const weekdayOf = (date: string): number => (new Date(date).getUTCDay() + 6) % 7;

function periodsAround(calendar: Calendar, time: number): Period[] {
  const date = calendar.dateOf(time);
  const between = (first: string, next: string): Pick<Period, "start" | "end"> => ({
    start: calendar.startOf(first),
    end: calendar.startOf(next),
  });
  const [first, monday] = [`${date.slice(0, 7)}-01`, plusDays(date, -weekdayOf(date))];
  const hour = Math.floor(time / HOUR_MS) * HOUR_MS;
  return [
    { name: MONTH.format(new Date(first)), ...between(first, `${plusDays(first, 31).slice(0, 7)}-01`), isMonth: true },
    { name: `Week of ${monday}`, ...between(monday, plusDays(monday, 7)) },
    { name: date, ...between(date, plusDays(date, 1)) },
    { name: `An hour of ${date}`, start: hour, end: hour + HOUR_MS },
  ];
}

function pageAround(calendar: Calendar, time: number): [Period, Slot[]] {
  const periods = periodsAround(calendar, time);
  for (;;) {
    // An hour has at most 60 times, so the periods do not run out.
    const period = periods.shift() as Period;
    const times: number[] = [];
    let next = calendar.from(period.start);
    for (; next < period.end && times.length < MOST_TIMES; next = calendar.after(next)) times.push(next);
    if (next >= period.end) return [period, times.map((each, at) => slotAt(calendar, each, times[at - 1]))];
  }
}

type Finder = (slot: Slot) => Promise<Owed>;

/** Looking for the runs of other cron lines takes several requests for each time, so it is done only if there are any. */
async function finderFor(
  target: Target,
  calendar: Calendar,
  { start, end }: Period,
  slots: readonly Slot[],
): Promise<Finder> {
  const [windows] = await new WindowIndex(target).indexed(start, end);
  const own = new Set(slots.map(({ runId }) => runId));
  const isOfThisLine = (runId: string): boolean =>
    own.has(runId) || calendar.from(Date.parse(runId)) === Date.parse(runId);
  const coverage = new Coverage(target, calendar);
  const hasOthers = windows.some(
    (window) => !isOfThisLine(window.runId) || (own.has(window.runId) && calendar.after(window.start) < window.end),
  );
  return (slot) => (hasOthers ? coverage.owed(slot) : ownRun(target, slot));
}

async function entry(job: PageJob, calendar: Calendar, owed: Finder, slot: Slot, clock: string): Promise<Html> {
  const time = slot.window.end.getTime();
  if (time > Date.now()) return html`<span class="slot idle future" title="To come">${clock}</span>`;
  const { record, covered } = await owed(slot);
  const runId = record?.runId ?? (covered?.status === "SKIPPED" ? covered.coveredBy?.[0] : undefined);
  const isOwed = calendar.since !== undefined && time >= calendar.since;
  const unrun = { sign: "○", word: "not run", tone: isOwed ? "warn" : "idle" };
  const isQueued = record && (await isHeld(job.client.target, record));
  const { sign, word, tone } = runId ? STATUSES[isQueued ? "QUEUED" : (record?.status ?? "SUCCEEDED")] : unrun;
  const href = runId ? urlOf(job, "run", { run: runId }) : urlOf(job, "backfill", { start: slot.date, end: slot.date });
  const label = `${slot.date} ${clock}: ${word}`;
  return html`<a class="slot ${tone}" href="${href}" title="${label}" aria-label="${label}">${sign} ${clock} <span>${word}</span></a>`;
}

function month(dates: readonly string[], today: string, entriesOn: (date: string) => Content): Html {
  const blanks = (length: number): Html[] => Array.from({ length }, () => html`<td>`);
  const days = dates.map(
    (date, at) =>
      html`${at > 0 && weekdayOf(date) === 0 && html`<tr>`}<td ${date === today && "aria-current=date"}><b>${Number(date.slice(8))}</b>${entriesOn(date)}`,
  );
  return table(
    "month",
    WEEKDAYS.map((day) => html`<th>${day}`),
    html`<tr>${blanks(weekdayOf(dates[0] as string))}${days}${blanks(6 - weekdayOf(dates.at(-1) as string))}`,
  );
}

function days(dates: readonly string[], entriesOn: (date: string) => Content): Html {
  const rows = dates.map(
    (date) =>
      html`<tr><th scope="row">${WEEKDAYS[weekdayOf(date)]} ${date}<td class="wide"><div>${entriesOn(date)}</div>`,
  );
  return table("days", html`<th>Date<th>Times`, rows);
}

/** The scheduled times around a moment. One that has not run leads to its backfill. */
export const calendarView: JobView = async (job, params) => {
  const code = job.client.target.job;
  const calendar = calendarOf(code);
  const at = new Date(textOf(params, "at") ?? Date.now()).getTime();
  if (!(at >= 0)) throw new UsageError('"at" must be a time from 1970 on, such as 2026-03-31T06:00Z.');
  const [period, shown] = pageAround(calendar, at);

  const timeZone = code.schedule?.timeZone ?? "UTC";
  const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "short", timeZone });
  const owed = await finderFor(job.client.target, calendar, period, shown);
  const entries = (await pool(shown.length, READS_AT_ONCE, (index) => {
    const slot = shown[index] as Slot;
    return entry(job, calendar, owed, slot, clock.format(slot.window.end));
  })) as Html[];
  const entriesOn = (date: string): Content => entries.filter((_, index) => shown[index]?.date === date);
  const dates = [calendar.dateOf(period.start)];
  while ((dates.at(-1) as string) < calendar.dateOf(period.end - 1)) dates.push(plusDays(dates.at(-1) as string, 1));

  const around = (time: number): string => urlOf(job, "calendar", { at: new Date(time).toJSON() });
  const moves = html`<div class="filters"><h2>${period.name} <small>${timeZone}</small></h2><nav class="actions" aria-label="Period">
${button(["Earlier", around(period.start - 1)])}${button(["Now", urlOf(job, "calendar")])}${button(["Later", around(period.end)])}</nav></div>`;
  const grid = period.isMonth ? month(dates, calendar.dateOf(Date.now()), entriesOn) : days(dates, entriesOn);
  return { title: "Calendar", body: [jobHeader(job, "calendar"), moves, grid], refreshMs: REFRESH_MS.quiet };
};
