import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import { count } from "../../client/count.ts";
import { UsageError } from "../../pipeline/errors.ts";
import { DEFAULT_STATE_DIR, type JobOptions } from "../arguments/options.ts";
import { rememberedJobs } from "../operate/known-jobs.ts";
import { note, oneLine, printResult } from "../output/terminal.ts";
import { Activities } from "./activities.ts";
import { createApp } from "./app.ts";
import { localCatalog, stackCatalog } from "./catalog.ts";
import { followCode } from "./code.ts";
import type { PageJob } from "./page-job.ts";

/** The options of `stepline ui`. */
export interface UiOptions extends Omit<JobOptions, "stack"> {
  readonly stack?: readonly string[];
  readonly write?: boolean;
  readonly port?: number;
  readonly json?: boolean;
}

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

async function noteUnfinished({ all }: Activities, isLocal: boolean): Promise<void> {
  const fate = isLocal ? "Its runs were interrupted, and can be resumed." : "The runs that it started go on.";
  for (const { title, howToGoOn } of all.filter(({ hasEnded }) => !hasEnded)) {
    // Runs that cannot be read must not keep the page from ending.
    const advice = await Promise.resolve(howToGoOn?.()).catch(() => undefined);
    note(`"${oneLine(title)}" had not ended. ${advice ?? fate}`);
  }
}

/** Serves the page on loopback until Ctrl-C. */
export async function serveUi(files: readonly string[], given: UiOptions): Promise<void> {
  const { stack: stacks, write = false, port = 0, json, ...options } = given;
  const root = `/${randomBytes(16).toString("base64url")}`;
  const stateDir = options.stateDir ?? DEFAULT_STATE_DIR;
  const remembered = (): string[] => (stacks ? [] : rememberedJobs(stateDir).map(({ file }) => file));
  const [catalog, code] = await Promise.all([
    stacks ? stackCatalog(root, stacks) : localCatalog(root, stateDir),
    followCode(files, remembered, options),
  ]);
  const jobs = async (): Promise<PageJob[]> => catalog.jobs(await code());
  const activities = new Activities();
  const [place, isWritable] = [stacks?.join(", ") ?? stateDir, !stacks || write];
  const { fetch } = createApp({ root, place, isWritable, activities, jobs });

  // The user's code runs in this process too, and is to find the usual globals.
  const server = serve({ fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false });
  await once(server, "listening").catch(({ code }) => {
    throw new UsageError(`Cannot listen on port ${port} (${code}). Give another --port, or none for a free one.`);
  });
  const stopping = Promise.race(SIGNALS.map((name) => once(process, name)));
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}${root}/`;
  const rights = isWritable ? "" : ", read-only without --write";
  note(`Serving ${count((await jobs()).length, "job")} of ${oneLine(place)}${rights}. Ctrl-C ends. Open:`);
  printResult(json ? JSON.stringify({ url }) : url);

  await stopping;
  server.close();
  await noteUnfinished(activities, !stacks);
  await catalog.close();
}
