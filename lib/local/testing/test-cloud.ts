import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { projectRoot } from "../../bundle/paths.ts";
import type { RunFinished } from "../../store/events.ts";
import { type EmbeddedCloud, type Intercept, startCloud } from "../cloud/index.ts";
import { jobOfFunction } from "../deploy.ts";
import type { Harness } from "./harness.ts";

/** How a test's clock runs. */
export interface TestClockOptions {
  /** The time at which the test's clock starts. @default the real time */
  readonly now?: Date;
  /** Lets callbacks time out at once, for a test in which nobody replies. @default false */
  readonly skipCallbackWaits?: boolean;
}

/** What the jobs of one test share. */
export interface TestCloud {
  readonly cloud: EmbeddedCloud;
  /** Where bundles go. */
  readonly folder: string;
  readonly intercept: Intercept;
  /** By the name of the job. */
  readonly harnesses: Map<string, Harness>;
  /** Stops the cloud and removes what it wrote. */
  close(): Promise<void>;
}

/** Starts a cloud on virtual time, which hands each job's invocations, logs and events to that job's harness. */
export async function startTestCloud({ now, skipCallbackWaits }: TestClockOptions): Promise<TestCloud> {
  // The warning is about this machine's Node, which a deployed job does not run on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const harnesses = new Map<string, Harness>();
  const intercept: Intercept = {};
  const cloud = await startCloud({
    virtualTime: true,
    codeCacheDir: join(projectRoot(resolve("package.json")), "node_modules/.cache/stepline/code"),
    now,
    skipTokenTimeouts: skipCallbackWaits,
    onLog: (name, line) => harnesses.get(jobOfFunction(name))?.log(line),
    onEvent: ({ Detail }) => {
      const event: RunFinished = JSON.parse(Detail as string);
      harnesses.get(event.job)?.events.push(event);
    },
    intercept: {
      invoke: (name, payload, proceed) => {
        const harness = harnesses.get(jobOfFunction(name));
        const scripted = (given = payload): Promise<unknown> => harness?.invoke(name, given, proceed) ?? proceed(given);
        return intercept.invoke ? intercept.invoke(name, payload, scripted) : scripted();
      },
      get request() {
        return intercept.request;
      },
    },
  });
  const folder = await mkdtemp(join(tmpdir(), "stepline-test-"));
  async function close(): Promise<void> {
    await cloud.close();
    await rm(folder, { recursive: true, force: true });
  }
  return { cloud, folder, intercept, harnesses, close };
}
