import { Cron, CronPattern } from "croner";
import { requireOptions, UsageError } from "../../pipeline/errors.ts";
import type { Job, Schedule } from "../../pipeline/job.ts";
import { requireAfter } from "./after.ts";

const FIELDS = "minute, hour, day of month, month and day of week";
// No zone is further ahead of UTC than 14 hours.
const BEFORE_ANY_ZONE_MS = 15 * 3600_000;
const MINUTE_MS = 60_000;
const DAY_MS = 24 * 3600_000;
// As in Vixie cron, a line that names its hours and minutes follows the wall clock, and any other follows real time.
const CLOCK_CHANGES = { fixedTimeRule: "no-wildcard" } as const;

function parseCron(subject: string, cron: unknown, timezone: string): Cron {
  const wrong = (problem: string): UsageError => new UsageError(`${subject} is ${JSON.stringify(cron)}. ${problem}`);
  const fields = typeof cron === "string" ? cron.trim().split(/\s+/) : [];
  if (fields.includes("?")) {
    throw wrong(`"?" is AWS's spelling. Write Unix cron: ${FIELDS}, with "*" for any and 0 for Sunday.`);
  }
  if (fields.length !== 5 || !fields.every((field) => /^[\w*,/#-]+$/.test(field))) {
    throw wrong(`It must have five fields, as "30 6 * * *" does: ${FIELDS}. There are no seconds and no year.`);
  }
  let parsed: Cron;
  try {
    parsed = new Cron(fields.join(" "), { timezone, ...CLOCK_CHANGES });
  } catch (error) {
    throw wrong((error as Error).message.replace(/^CronPattern: /, ""));
  }
  if (!parsed.nextRun(new Date(0))) throw wrong("It never fires: none of its months has that day.");
  return parsed;
}

function clockFormat(subject: string, timeZone: string): Intl.DateTimeFormat {
  const wrong = new UsageError(
    `${subject} must be "UTC" or an IANA name such as "Europe/London", but it is ${JSON.stringify(timeZone)}.`,
  );
  // Intl also takes abbreviations, and reads "BST" as Bangladesh.
  if (!/^UTC$|\//.test(timeZone)) throw wrong;
  try {
    return new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  } catch {
    throw wrong;
  }
}

/** Refuses all but a real date, from 1970 on, written as 2026-03-31. */
export function requireDate(subject: string, date: unknown): void {
  const isWritten = typeof date === "string" && /^\d{4}-\d\d-\d\d$/.test(date) && date >= "1970";
  // Date would take 30 February for a day in March.
  if (isWritten && new Date(date).toJSON()?.startsWith(date)) return;
  throw new UsageError(
    `${subject} must be a real date from 1970 on, written as 2026-03-31, but it is ${JSON.stringify(date)}.`,
  );
}

/** The times of a schedule, in milliseconds since the epoch. It never reads the clock. */
export class Calendar {
  /** The cron line and the zone: equal for two calendars with the same times. */
  readonly line: string;
  /** The start of the schedule's `since` date. */
  readonly since: number | undefined;
  readonly latestOnly: boolean;
  readonly #times: Cron;
  readonly #midnights: Cron;
  /** The line on a clock that never changes, if it names its hours and minutes. */
  readonly #wallTimes: Cron | undefined;
  readonly #clock: Intl.DateTimeFormat;

  /** Refuses a schedule that is wrong, saying what is. */
  constructor(job: string, schedule: Schedule) {
    const of = `of job "${job}"`;
    requireOptions(`The schedule ${of}`, schedule, ["cron", "timeZone", "since", "catchUp", "after"]);
    const { cron, timeZone = "UTC", since, catchUp = "all", after = [] } = schedule;
    this.#clock = clockFormat(`The timeZone ${of}`, timeZone);
    this.#times = parseCron(`The cron line ${of}`, cron, timeZone);
    this.#midnights = new Cron("0 0 * * *", { timezone: timeZone });
    if (since !== undefined) requireDate(`The \`since\` ${of}`, since);
    if (catchUp !== "all" && catchUp !== "latest") {
      throw new UsageError(`The catchUp ${of} must be "all" or "latest", but it is ${JSON.stringify(catchUp)}.`);
    }
    requireAfter(job, after);
    const pattern = this.#times.getPattern() as string;
    const { isFixedTime } = new CronPattern(pattern, undefined, CLOCK_CHANGES);
    this.#wallTimes = isFixedTime ? new Cron(pattern, { utcOffset: 0 }) : undefined;
    this.line = `${pattern} ${timeZone}`;
    this.since = since === undefined ? undefined : this.startOf(since);
    this.latestOnly = catchUp === "latest";
  }

  /** The first scheduled time after a moment. */
  after(time: number): number {
    const fired = Number(this.#times.nextRun(new Date(time)));
    return this.#skippedBetween(time, fired).find((other) => other > time) ?? fired;
  }

  /** The first scheduled time at or after a moment. */
  from(time: number): number {
    return this.after(time - 1);
  }

  /** The last scheduled time before one on a whole second. */
  before(time: number): number {
    const fired = Number(this.#times.previousRuns(1, new Date(time))[0]);
    return this.#skippedBetween(fired, time).findLast((other) => other < time) ?? fired;
  }

  /** The last scheduled time at or before a moment. */
  upTo(time: number): number {
    return this.before(this.after(time));
  }

  /** The date of a moment in the schedule's zone, as 2026-03-31. */
  dateOf(time: number): string {
    return this.#clock.format(time).slice(0, 10);
  }

  /** Whether a scheduled time is the only one of its date. */
  isAloneOnDate(time: number): boolean {
    return [this.before(time), this.after(time)].every((other) => this.dateOf(other) !== this.dateOf(time));
  }

  /** The first moment of a date in the schedule's zone. */
  startOf(date: string): number {
    return Number(
      this.#midnights
        .nextRuns(2, new Date(Date.parse(date) - BEFORE_ANY_ZONE_MS))
        .find((midnight) => this.dateOf(Number(midnight)) >= date),
    );
  }

  /** What the zone's clocks show at a moment, read as UTC. */
  #wall(time: number): number {
    return Date.parse(`${this.#clock.format(time).replace(" ", "T")}Z`);
  }

  /** Croner drops a time that is skipped at the end of a date. This gives each such time its date's last minute. */
  #skippedBetween(start: number, end: number): number[] {
    const wallTimes = this.#wallTimes;
    if (!wallTimes) return [];
    const next = (wall: number): number => Number(wallTimes.nextRun(new Date(wall)));
    const found: number[] = [];
    for (let wall = next(this.#wall(start)); wall < this.#wall(end); wall = next(wall)) {
      const lastMinute = this.startOf(new Date(wall + DAY_MS).toISOString().slice(0, 10)) - MINUTE_MS;
      const skippedMs = wall - this.#wall(lastMinute);
      // A date that is skipped whole has no last minute.
      if (skippedMs > 0 && skippedMs <= wall % DAY_MS) found.push(lastMinute);
    }
    return found;
  }
}

/** The calendar of a job, refusing a job that has no schedule, or a wrong one. */
export function calendarOf({ name, schedule, input }: Job): Calendar {
  if (schedule === undefined) {
    throw new UsageError(
      `Job "${name}" has no schedule, so it has no dates to run. ` +
        `Give it one: job("${name}", pipeline, { schedule: { cron: "0 6 * * *" } }).`,
    );
  }
  const checked = input?.["~standard"].validate(undefined);
  if (checked && "issues" in checked && checked.issues) {
    throw new UsageError(
      `Job "${name}" has a schedule, whose runs get no input, but its input schema refuses undefined. ` +
        "Give the schema a default.",
    );
  }
  return new Calendar(name, schedule);
}
