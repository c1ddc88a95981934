// CloudWatch Logs, as far as `stepline logs` needs it: the lines of all functions, in a few files of which the oldest go.
import {
  appendFileSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type {
  FilteredLogEvent,
  FilterLogEventsRequest,
  FilterLogEventsResponse,
} from "@aws-sdk/client-cloudwatch-logs";
import { DROPPED_STREAM } from "../../client/log-events.ts";
import { shorten } from "../../pipeline/error-summary.ts";
import { AwsError } from "./faults.ts";

// With the line that takes it past this, a file has at most 4 MiB.
const FILE_BYTES = 3.5 * 1024 * 1024;
const MOST_FILES = 16;
// CloudWatch Logs has a limit too.
const LONGEST_LINE_BYTES = 256 * 1024;
// As in CloudWatch Logs, a page ends at about this size.
const PAGE_BYTES = 1024 * 1024;
// JSON takes up to six bytes for a character.
const START_LENGTH = 40_000;
const DROPPED_FILE = "dropped";
const NEWLINE = 10;
const OWNER = /"job":"(?:[^"\\]|\\.)*","run":"(?:[^"\\]|\\.)*"/g;
const RUN_PATTERN = /^\{ \$\.run = "([^"*]*)(\*?)" \}$/;

/** In place of a line that is too long: whose it is, and the start of what it says. */
function startOf(line: string): string {
  const { job, run, stage, item, attempt, level, message = "", ...fields } = JSON.parse(line);
  const said = Object.keys(fields).length > 0 ? `${message} ${JSON.stringify(fields)}` : String(message);
  return JSON.stringify({ level, message: shorten(said, START_LENGTH), job, run, stage, item, attempt });
}

/** The logs of one state folder. Each line of a file is a time, a stream and a message, with tabs between them. */
export class Logs {
  readonly #folder: string;
  /** The clock of another cloud on this folder may have been ahead. */
  readonly #stream = Date.now().toString(36);
  #file: { readonly descriptor: number; bytes: number } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Keeps a line that names its run. No other can be asked for. */
  append(time: number, line: string): void {
    if (!line.includes('"run":')) return;
    try {
      const kept = Buffer.byteLength(line) > LONGEST_LINE_BYTES ? startOf(line) : line;
      if (!this.#file || this.#file.bytes >= FILE_BYTES) this.#open();
      if (this.#file) this.#file.bytes += writeSync(this.#file.descriptor, `\n${time}\t${this.#stream}\t${kept}`);
    } catch {
      // A full disk is reported by the first write that matters, and a line that is not JSON could not be read.
    }
  }

  /** FilterLogEvents, for a pattern that asks for a run. All log groups are one. */
  async filter({ filterPattern = "", ...request }: Partial<FilterLogEventsRequest>): Promise<FilterLogEventsResponse> {
    const [, run, wildcard] = RUN_PATTERN.exec(filterPattern) ?? [];
    if (run === undefined)
      throw new AwsError("InvalidParameterException", 'The embedded cloud filters only by { $.run = "id" }.');
    const needle = `"run":"${run}${wildcard ? "" : '"'}`;
    const { events = [], nextToken } = await this.#search(needle, request);
    return { events: [...(request.nextToken ? [] : await this.#dropped(needle)), ...events], nextToken };
  }

  close(): void {
    if (this.#file) closeSync(this.#file.descriptor);
    this.#file = undefined;
  }

  async #search(
    needle: string,
    { startTime = 0, endTime = Infinity, limit = 10_000, nextToken = "0:0" }: Partial<FilterLogEventsRequest>,
  ): Promise<FilterLogEventsResponse> {
    const [first = 0, offset = 0] = nextToken.split(":").map(Number);
    const events: FilteredLogEvent[] = [];
    let size = 0;
    for (const number of this.#numbers().filter((each) => each >= first)) {
      // It may have been removed meanwhile.
      const bytes = await readFile(this.#path(number)).catch(() => Buffer.alloc(0));
      for (let at = bytes.indexOf(needle, number === first ? offset : 0); at >= 0; ) {
        const [start, end] = [bytes.lastIndexOf(NEWLINE, at) + 1, bytes.indexOf(NEWLINE, at)];
        const eventId = `${number}:${start}`;
        if (events.length === limit || size >= PAGE_BYTES) return { events, nextToken: eventId };
        const [time, logStreamName, ...message] = bytes.toString("utf8", start, end < 0 ? undefined : end).split("\t");
        const timestamp = Number(time);
        if (timestamp >= startTime && timestamp <= endTime) {
          events.push({ eventId, timestamp, logStreamName, message: message.join("\t") });
          size += (end < 0 ? bytes.length : end) - start;
        }
        at = end < 0 ? -1 : bytes.indexOf(needle, end);
      }
    }
    return { events };
  }

  /** An event for each run that has lost lines. */
  async #dropped(needle: string): Promise<FilteredLogEvent[]> {
    const owners = await readFile(join(this.#folder, DROPPED_FILE), "utf8").catch(() => "");
    const found = new Set(owners.split("\n").filter((owner) => owner.includes(needle)));
    return [...found].map((message) => ({ logStreamName: DROPPED_STREAM, message }));
  }

  /** Notes whose lines go. Times could not tell, since a cloud's clock may be virtual. */
  #drop(number: number): void {
    const owners = [...new Set(readFileSync(this.#path(number), "utf8").match(OWNER))];
    appendFileSync(join(this.#folder, DROPPED_FILE), owners.map((owner) => `\n{${owner}}`).join(""), { mode: 0o600 });
    rmSync(this.#path(number));
  }

  #open(): void {
    this.close();
    const numbers = this.#numbers();
    const last = numbers.at(-1) ?? 0;
    const size = statSync(this.#path(last), { throwIfNoEntry: false })?.size ?? 0;
    const [number, bytes] = size < FILE_BYTES ? [last, size] : [last + 1, 0];
    for (const old of numbers.filter((each) => each <= number - MOST_FILES)) this.#drop(old);
    this.#file = { descriptor: openSync(this.#path(number), "a", 0o600), bytes };
  }

  #numbers(): number[] {
    mkdirSync(this.#folder, { recursive: true });
    const names = readdirSync(this.#folder).filter((name) => /^\d+\.log$/.test(name));
    return names.map((name) => Number.parseInt(name, 10)).sort((a, b) => a - b);
  }

  #path(number: number): string {
    return join(this.#folder, `${number}.log`);
  }
}
