import type { Content } from "../../../client/report/html.ts";
import type { PageJob } from "../page-job.ts";

/** A link's words and address. */
export type Link = readonly [text: string, href: string];

/** What one address shows, less the frame that all share. */
export interface View {
  readonly title: string;
  /** The views between the job and this one, outermost first. */
  readonly above?: readonly Link[];
  readonly body: Content;
  /** How soon the browser asks again. @default never */
  readonly refreshMs?: number;
  /** Set if the view itself tells of an activity. */
  readonly hidesActivities?: true;
}

/** Renders a view of one job. */
export type JobView = (job: PageJob, params: URLSearchParams) => Promise<View>;

/** How soon to ask again while something is under way, and while nothing is. */
export const REFRESH_MS = { live: 1500, quiet: 5000 } as const;

/** How soon to ask again about some runs. */
export function refreshFor(runs: readonly { readonly endedAt?: Date }[]): number {
  return runs.some(({ endedAt }) => !endedAt) ? REFRESH_MS.live : REFRESH_MS.quiet;
}
