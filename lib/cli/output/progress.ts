import type { HistoryEvent } from "@aws-sdk/client-sfn";
import type { LogScope } from "../../../lambdas/shared/log.ts";
import { count } from "../../client/count.ts";
import { namedSteps } from "../../pipeline/job.ts";
import { stepKindOf } from "../../pipeline/kinds.ts";
import type { NamedNode } from "../../pipeline/node.ts";
import { reportedFailure } from "../../store/failure.ts";
import { STILL_RUNNING } from "../../synth/error-names.ts";
import type { Project } from "../jobs/project.ts";
import { replyLine } from "./command-line.ts";
import { formatDuration, stepLabel } from "./format.ts";
import { type Activity, showLive } from "./live-lines.ts";
import { type EventLine, readLogLine, type UserLine } from "./log-lines.ts";
import { Repeats } from "./repeats.ts";
import { isTerminal, note, oneLine, paint, printable } from "./terminal.ts";
import { type WaitWords, waitWordsOf } from "./wait-words.ts";

interface List {
  readonly label: string;
  readonly length: number;
  readonly isNews: boolean;
  readonly since: number;
  finished: number;
  notedAt: number;
}

const LIST_NOTE_MS = 2000;
const LOOP_NOTE_MS = 10_000;
const MOST_FAILED_ITEMS = 20;

const MARKS = {
  started: "",
  waiting: paint.yellow("…"),
  finished: paint.green("✓"),
  replayed: paint.dim("✓"),
  failed: paint.red("✗"),
  undone: paint.yellow("↶"),
  released: paint.green("✓"),
  retrying: paint.yellow("↻"),
};

/** Shows on stderr what a job's steps are doing: live on a terminal, and a plain line per event in a pipe. */
export class Progress {
  readonly #project: Project;
  readonly #namesRuns: boolean;
  readonly #steps: ReadonlyMap<string, NamedNode>;
  readonly #isLive = isTerminal(process.stderr);
  readonly #activities = new Map<string, Activity>();
  readonly #lists = new Map<string, List>();
  readonly #loops = new Map<string, Pick<List, "since" | "notedAt">>();
  /** The executions that have had to wait for an earlier one's call. */
  readonly #heldUp = new Set<string>();
  readonly #repeats: Repeats;
  readonly #waitWords: (state: string) => WaitWords;
  #failedItems = 0;
  #isMuted = false;
  #hide: (() => void) | undefined;

  /** With `namesRuns`, each line says which run it is about. */
  constructor(project: Project, namesRuns: boolean) {
    this.#project = project;
    this.#namesRuns = namesRuns;
    this.#repeats = new Repeats(project.job);
    this.#waitWords = waitWordsOf(project.job);
    this.#steps = namedSteps(project.job.pipeline.node);
  }

  async start(): Promise<void> {
    if (this.#isLive) this.#hide = await showLive(this.#activities);
  }

  stop(): void {
    this.#hide?.();
  }

  /** Says nothing more, whatever the stages that are being cut off still report. */
  mute(): void {
    this.stop();
    this.#isMuted = true;
  }

  /** Prints a line among those of the progress. */
  say(line: string): void {
    if (!this.#isMuted) note(line);
  }

  /** Takes a line that the Lambda of a step wrote, or with no step, the control function. */
  log(step: string | undefined, text: string): void {
    const line = readLogLine(this.#project.job.name, text);
    if (line.event) this.event(line);
    else this.#userLine({ ...line, stage: line.stage ?? step });
  }

  /** Takes an event of an execution's history, which alone tells of sleeps and of waits for an earlier call. */
  history(executionArn: string, event: HistoryEvent): void {
    const { type, stateEnteredEventDetails, stateExitedEventDetails, taskFailedEventDetails: failed } = event;
    if (failed?.error === STILL_RUNNING && !this.#heldUp.has(executionArn)) {
      this.#heldUp.add(executionArn);
      const { message } = reportedFailure({ Error: failed.error, Cause: failed.cause }, "");
      this.#note("waiting", oneLine(message.replace(/^.*?StillRunning: /, "")), "The run goes on once it has ended.");
    }
    if (!type?.startsWith("WaitState")) return;
    const name = oneLine((stateEnteredEventDetails ?? stateExitedEventDetails)?.name ?? "");
    if (type === "WaitStateEntered") {
      const { text, isSleep } = this.#waitWords(name);
      const isNews = isSleep ? this.#repeats.isNewSleep(name) : this.#repeats.isNewPause(executionArn, text);
      this.#begin(executionArn + name, "waiting", text, isNews);
    } else this.#activities.delete(executionArn + name);
  }

  /** Takes one of the runtime's events. */
  event(line: EventLine): void {
    if (line.event === "list" || line.event === "items") this.#listLine(line, this.#label(line));
    else if (line.event === "rounds") this.#loopLine(line, this.#label(line));
    else this.#stepLine(line, this.#label(line));
  }

  #stepLine(line: EventLine, label: string): void {
    const { event, run, stage = "", item, attempt = 1, message, ms } = line;
    const isNews = this.#repeats.isNews(line);
    const key = JSON.stringify([run, stage, item]);
    const again = attempt > 1 ? ` (attempt ${attempt})` : "";
    if (event === "started") {
      this.#begin(key, "started", label + again, isNews);
      const step = this.#steps.get(stage);
      const isCallback = step && stepKindOf(step) === "callback";
      if (isCallback) this.#note("waiting", label, `for a reply: ${replyLine(this.#project, run, stage, item)}`);
      return;
    }
    this.#activities.delete(key);
    if (!isNews && event !== "failed") return;
    if (event === "undone")
      this.#note(
        message === "Released" ? "released" : "undone",
        label,
        this.#isLive ? paint.dim(message.toLowerCase()) : "",
      );
    else if (event === "finished") this.#note(event, label, paint.dim(formatDuration(ms ?? 0) + again));
    else if (event === "replayed") this.#note(event, label, paint.dim("from its checkpoint"));
    else if (event === "retrying" || event === "waiting") this.#note(event, label, oneLine(message));
    else if (event === "failed") this.#failure(label, oneLine(message) + again, item !== undefined);
  }

  #failure(label: string, detail: string, isItem: boolean): void {
    if (isItem) this.#failedItems++;
    if (!isItem || this.#failedItems <= MOST_FAILED_ITEMS) this.#note("failed", label, detail);
    else if (this.#failedItems === MOST_FAILED_ITEMS + 1)
      this.#note("failed", "more items", "that are not listed here");
  }

  #loopLine(line: EventLine, label: string): void {
    const { run, stage, item, rounds = 0, done } = line;
    const [key, now] = [JSON.stringify([run, stage, item]), Date.now()];
    const loop = this.#loops.get(key) ?? { since: now, notedAt: now };
    const soFar = count(rounds, "round");
    if (done) {
      this.#loops.delete(key);
      this.#activities.delete(key);
      if (this.#repeats.isNews(line))
        this.#note("finished", label, paint.dim(`${soFar}, ${formatDuration(now - loop.since)}`));
      return;
    }
    this.#loops.set(key, loop);
    this.#activities.set(key, { text: rounds > 0 ? `${label} ${soFar}` : label, since: loop.since });
    if (this.#isLive || now - loop.notedAt < LOOP_NOTE_MS) return;
    loop.notedAt = now;
    this.#note("finished", label, soFar, "so far");
  }

  #listLine(line: EventLine, label: string): void {
    const { event, run, item, list: id, length = 0, finished = 0 } = line;
    const key = JSON.stringify([run, id, item]);
    const now = Date.now();
    if (event === "list") {
      const isNews = this.#repeats.isNews(line);
      this.#lists.set(key, { label, length, isNews, since: now, finished: 0, notedAt: now });
      this.#begin(key, "started", `${label} ${count(length, "item")}`, isNews);
    }
    const list = this.#lists.get(key);
    if (!list) return;
    list.finished += finished;
    const text = `${list.label} ${count(list.finished)} of ${count(list.length, "item")}`;
    this.#activities.set(key, { text, since: list.since });
    if (list.finished >= list.length) {
      this.#lists.delete(key);
      this.#activities.delete(key);
      if (list.isNews)
        this.#note(
          "finished",
          list.label,
          paint.dim(`${count(list.length, "item")}, ${formatDuration(now - list.since)}`),
        );
    } else if (!this.#isLive && now - list.notedAt >= LIST_NOTE_MS) {
      list.notedAt = now;
      this.#note("finished", text);
    }
  }

  #userLine(line: UserLine): void {
    const color = { WARN: paint.yellow, ERROR: paint.red }[line.level as string];
    const level = color ? `${color(String(line.level).toLowerCase())} ` : "";
    this.say(
      `${this.#isLive ? " " : "log     "} ${paint.dim(`${this.#label(line)}:`)} ${level}${printable(line.text)}`,
    );
  }

  #label({ run, stage, item }: Partial<LogScope>): string {
    const step = stepLabel(stage ?? this.#project.job.name, item);
    return this.#namesRuns && run ? `${oneLine(run)} ${step}` : step;
  }

  #begin(key: string, word: "started" | "waiting", text: string, isNews: boolean): void {
    this.#activities.set(key, { text, since: Date.now() });
    if (!this.#isLive && isNews) this.#note(word, text);
  }

  #note(word: keyof typeof MARKS, ...parts: string[]): void {
    this.say([this.#isLive ? MARKS[word] : word.padEnd(8), ...parts].join(" ").trimEnd());
  }
}
