// What the page has been told to do, and goes on doing after the request has been answered.
import type { ResumeResult } from "../../client/index.ts";
import type { Hosted, PageJob, Work } from "./page-job.ts";

/** What became of one run of many. */
export interface RunResult extends Pick<ResumeResult, "runId" | "error" | "message"> {
  readonly status: ResumeResult["status"];
}

/** What an activity is about: one run, or a number of them. */
export type Subject = { readonly runId: string } | { readonly total: number };

const MOST_KEPT = 50;

/** One start, stop, resume, repair or backfill. */
export class Activity implements Hosted {
  readonly number: number;
  readonly job: PageJob;
  readonly runId: string | undefined;
  readonly total: number | undefined;
  readonly results = new Map<string, RunResult>();
  /** Of many runs, those that it has taken up. */
  readonly begun = new Set<string>();
  isWaiting = false;
  /** Whether the view of its one run now tells all that there is to tell. */
  isShownByRun = false;
  hasEnded = false;
  isDismissed = false;
  error: unknown;
  /** What to tell whoever ends the page before this has ended, if resuming its runs would not finish it. */
  howToGoOn: (() => string | undefined | Promise<string>) | undefined;
  readonly #title: string;
  readonly #cancelling = new AbortController();
  readonly #abandoning = new AbortController();

  constructor(number: number, job: PageJob, title: string, subject: Subject) {
    this.number = number;
    this.job = job;
    this.#title = title;
    this.runId = "runId" in subject ? subject.runId : undefined;
    this.total = "total" in subject ? subject.total : undefined;
  }

  get title(): string {
    return this.signal.aborted && !this.hasEnded ? `${this.#title}, starting no more` : this.#title;
  }

  /** Aborted once it has been cancelled. */
  get signal(): AbortSignal {
    return this.#cancelling.signal;
  }

  get abandoned(): AbortSignal {
    return this.#abandoning.signal;
  }

  /** Starts no more runs. It ends when those that have started have, so that it can say how. */
  cancel(): void {
    this.#cancelling.abort();
    if ([...this.begun].every((runId) => this.results.has(runId))) this.#abandoning.abort();
  }
}

/** The page's activities, oldest first. */
export class Activities {
  #all: Activity[] = [];

  get all(): readonly Activity[] {
    return this.#all;
  }

  /** Sets some work going on the job's deployment, and does not wait for it. */
  begin(job: PageJob, title: string, subject: Subject, workFor: (activity: Activity) => Work): Activity {
    return this.track(job, title, subject, (activity) => job.host(activity, workFor(activity)));
  }

  /** Like `begin`, for work that needs no deployment. */
  track(job: PageJob, title: string, subject: Subject, work: (activity: Activity) => Promise<void>): Activity {
    const activity = new Activity((this.#all.at(-1)?.number ?? 0) + 1, job, title, subject);
    this.#all = [
      ...this.#all.filter(({ hasEnded, number }) => !hasEnded || number > activity.number - MOST_KEPT),
      activity,
    ];
    void work(activity)
      .catch((error) => {
        if (!activity.signal.aborted) activity.error = error;
      })
      .finally(() => {
        activity.hasEnded = true;
        activity.isWaiting = false;
      });
    return activity;
  }
}
