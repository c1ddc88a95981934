import { type Content, type Html, html } from "../../../client/report/html.ts";
import type { Activity } from "../activities.ts";
import { type PageJob, urlOf } from "../page-job.ts";
import { activityStrip } from "./activity.ts";
import { notice } from "./parts.ts";
import { messageOf } from "./problem.ts";
import { type Link, REFRESH_MS, type View } from "./view.ts";

/** What every view of one server has in common. */
export interface Site {
  /** The path that every address starts with. */
  readonly root: string;
  /** The stacks, or else the state folder. */
  readonly place: string;
  readonly isWritable: boolean;
}

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="M1 13h5V8h4V3h5" fill="none" stroke="#4f7fe8" stroke-width="2.4"/></svg>',
)}`;

function crumbs({ root }: Site, job: PageJob | undefined, { title, above = [] }: View, isFirst: boolean): Html {
  const ofJob: Link[] = job && title !== job.name ? [[job.name, urlOf(job)]] : [];
  const links = [...ofJob, ...above].map(([text, href]) => html`<a href="${href}">${text}</a>`);
  return html`<nav class="crumbs" aria-label="You are here"><a class="brand" href="${root}/"><img src="${ICON}" alt="">stepline</a>
${links}${!isFirst && html`<span aria-current="page">${title}</span>`}</nav>`;
}

function runFinder(job: PageJob): Html {
  return html`<form action="${urlOf(job, "run")}" role="search"><input type="search" name="run" placeholder="Go to run id" aria-label="Go to run id" required></form>`;
}

/** Says that a job's file has stopped loading, if it has. */
export function loadNotice({ project, loadError }: PageJob): Content {
  if (!loadError) return undefined;
  return notice(
    "warn",
    html`<span><b>${project?.file} does not load</b>, so this shows its earlier code. ${messageOf(loadError)}</span>`,
  );
}

/** A view as a whole document. */
export function documentOf(site: Site, activities: readonly Activity[], job: PageJob | undefined, view: View): Html {
  const { root, place, isWritable } = site;
  const isBusy = activities.some(({ hasEnded }) => !hasEnded);
  const refreshMs = view.refreshMs && (isBusy ? Math.min(view.refreshMs, REFRESH_MS.live) : view.refreshMs);
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="turbo-prefetch" content="false"><meta name="turbo-cache-control" content="no-cache">
<title>${[...new Set([view.title, job?.name, "stepline"])].filter(Boolean).join(" · ")}</title><link rel="icon" href="${ICON}">
<link rel="stylesheet" href="${root}/assets/page.css"><script type="module" src="${root}/assets/page.js"></script></head>
<body data-refresh-ms="${refreshMs}"><a class="skip" href="#main" data-turbo="false">Skip to the content</a>
<header class="top">${crumbs(site, job, view, !job && view.title === "Jobs")}${job && runFinder(job)}
<span class="place">${job?.place ?? place}${!isWritable && html` <span class="badge idle">read-only</span>`}</span></header>
<div id="offline" role="alert"></div>
<main id="main" tabindex="-1"><div id="notices">${job && loadNotice(job)}${view.refreshMs !== undefined && !view.hidesActivities && activityStrip(activities)}</div>${view.body}</main>
<footer>Times are UTC. <span><kbd>j</kbd> <kbd>k</kbd> next and previous row, <kbd>x</kbd> tick it, <kbd>u</kbd> up, <kbd>/</kbd> search.</span></footer>
</body></html>`;
}
