// Which address leads to which view or action.
import { setTimeout } from "node:timers/promises";
import { type Context, Hono } from "hono";
import { contextStorage } from "hono/context-storage";
import { printableMarkup } from "../../client/printable.ts";
import type { Html } from "../../client/report/html.ts";
import { STYLE } from "../../client/report/style.ts";
import { reportError } from "../exit.ts";
import { type Action, actionView, READ_ONLY, reviewFrame, reviewOf } from "./actions/action.ts";
import { reply, signal } from "./actions/answer.ts";
import { backfill } from "./actions/backfill.ts";
import { repair, resume } from "./actions/resume.ts";
import { resumeMany } from "./actions/resume-many.ts";
import { start } from "./actions/start.ts";
import { stop } from "./actions/stop.ts";
import type { Activities, Activity } from "./activities.ts";
import { ASSETS, type Asset, readAsset } from "./assets.ts";
import { guard, policy } from "./guard.ts";
import { type PageJob, urlOf } from "./page-job.ts";
import { activityUrl, activityView } from "./views/activity.ts";
import { billView } from "./views/bill.ts";
import { calendarView } from "./views/calendar.ts";
import { failedStopView } from "./views/failed-stop.ts";
import { failuresView } from "./views/failures.ts";
import { jobsView } from "./views/jobs.ts";
import { documentOf, type Site } from "./views/layout.ts";
import { logsView } from "./views/logs.ts";
import { HEADLINES, notFound, problem, statusFor } from "./views/problem.ts";
import { failureUrl, runView } from "./views/run.ts";
import { shownRun } from "./views/run-header.ts";
import { runsView } from "./views/runs.ts";
import { stepView, valuesAt } from "./views/step.ts";
import type { JobView, View } from "./views/view.ts";

const VIEWS: Readonly<Record<string, JobView>> = {
  "": runsView,
  "/failures": failuresView,
  "/calendar": calendarView,
  "/run": runView,
  "/step": stepView,
  "/logs": logsView,
  "/bill": billView,
};

const ACTIONS: Readonly<Record<string, Action>> = {
  start,
  stop,
  reply,
  signal,
  resume,
  repair,
  "resume-many": resumeMany,
  backfill,
};

// Most runs open within this, and their own view is the one to show.
const OPENING = { looks: 60, everyMs: 50 };

/** What the page is made from. */
export interface Page extends Site {
  readonly activities: Activities;
  /** The jobs, with their code as it is now. */
  jobs(): Promise<readonly PageJob[]>;
}

type Env = { Variables: { job: PageJob; params: URLSearchParams } };
type App = Hono<Env>;
type Show = (context: Context<Env>, view: View) => Response | Promise<Response>;

function send(c: Context<Env>, markup: Html): Response {
  return c.html(printableMarkup(String(markup)));
}

function addViews(app: App, at: string, show: Show): void {
  for (const [path, view] of Object.entries(VIEWS))
    app.get(at + path, async (c) => show(c, await view(c.var.job, c.var.params)));
  app.get(`${at}/failure`, async ({ var: { job, params }, redirect }) =>
    redirect(failureUrl(job, (await shownRun(job, params))[0])),
  );
  app.get(`${at}/value`, async ({ var: { job, params }, body }) => {
    const value = (await valuesAt(job, params))[params.get("side") === "input" ? "input" : "output"];
    if (!value) throw notFound("That value is not stored.");
    return body(value.json, 200, { "content-type": "application/json; charset=utf-8" });
  });
}

function addActions(app: App, at: string, show: Show, { activities, isWritable }: Page): void {
  for (const [name, action] of Object.entries(ACTIONS)) {
    app.get(`${at}/${name}`, async (c) => show(c, await actionView(name, action, c.var.job, c.var.params)));
    app.on(["GET", "POST"], `${at}/${name}/review`, async (c) =>
      send(c, reviewFrame(reviewOf(name, c.var.job, await action.review(c.var.job, c.var.params), isWritable))),
    );
    app.post(`${at}/${name}`, async (c) => {
      if (!isWritable) return c.text(READ_ONLY, 403);
      const next = await action.perform(c.var.job, c.var.params, activities);
      if (typeof next === "string") return c.redirect(next, 303);
      const isOpening = (): boolean => next.runId !== undefined && !next.isShownByRun && !next.hasEnded;
      for (let looks = 0; isOpening() && looks < OPENING.looks; looks++) await setTimeout(OPENING.everyMs);
      return c.redirect(activityUrl(next), 303);
    });
  }
}

function addActivities(app: App, at: string, show: Show, { activities }: Page): void {
  function activityOf(params: URLSearchParams): Activity {
    const found = activities.all.find(({ number }) => String(number) === params.get("number"));
    if (!found) throw notFound("This page has no such activity any more.");
    return found;
  }
  app.get(`${at}/activity`, (c) => {
    const activity = activityOf(c.var.params);
    const { job, runId, isShownByRun, hasEnded, error } = activity;
    // Whoever has seen its end needs no telling in other views.
    activity.isDismissed = hasEnded;
    if (isShownByRun && !error) return c.redirect(urlOf(job, "run", { run: runId }));
    return show(c, failedStopView(activity) ?? activityView(activity));
  });
  app.post(`${at}/activity`, (c) => {
    const activity = activityOf(c.var.params);
    if (activity.hasEnded) activity.isDismissed = true;
    else activity.cancel();
    return c.redirect(c.req.header("referer") ?? urlOf(activity.job), 303);
  });
}

/** The whole page, as a handler of requests. */
export function createApp(page: Page): App {
  const { root, activities } = page;
  const app = new Hono<Env>({ strict: false });
  const show: Show = (c, view) => send(c, documentOf(page, activities.all, c.var.job, view));
  const at = `${root}/jobs/:job`;

  app.use(policy, guard(root.slice(1)), contextStorage());
  for (const [name, type] of Object.entries(ASSETS)) {
    app.get(`${root}/assets/${name}`, async (c) => {
      const text = (type === "text/css" ? STYLE : "") + (await readAsset(name as Asset));
      // The token is new whenever the files can be.
      return c.body(text, 200, { "content-type": `${type}; charset=utf-8`, "cache-control": "private, max-age=86400" });
    });
  }
  app.get(root, async (c) => show(c, await jobsView(await page.jobs())));
  app.use(`${at}/*`, async (c, next) => {
    const path = `${root}/jobs/${encodeURIComponent(c.req.param("job") as string)}`;
    const job = (await page.jobs()).find((each) => each.path === path);
    if (!job) throw notFound(`There is no job "${c.req.param("job")}" here.`);
    c.set("job", job);
    c.set(
      "params",
      c.req.method === "POST" ? new URLSearchParams(await c.req.text()) : new URL(c.req.url).searchParams,
    );
    return next();
  });
  addViews(app, at, show);
  addActions(app, at, show, page);
  addActivities(app, at, show, page);

  function fail(error: unknown, c: Context<Env>): Response | Promise<Response> {
    const status = statusFor(error);
    if (status === 500) reportError(error);
    c.status(status);
    if (c.req.path.endsWith("/review")) return send(c, reviewFrame(problem(error)));
    return show(c, { title: HEADLINES[status], body: problem(error) });
  }
  return app.onError(fail).notFound((c) => fail(notFound("This page has no such view."), c));
}
