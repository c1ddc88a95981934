import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import { cdkBootstrap } from "./cdk.ts";
import { dockerAnswers, launchInDocker } from "./docker.ts";
import { launchOnHost } from "./host.ts";
import type { Server } from "./server.ts";

const startTimeoutSeconds = 180;

/** A LocalStack that is ready for `cdk deploy`. */
export interface LocalStack {
  readonly url: string;
  /** Ends it, unless it was already running. */
  stop(): Promise<void>;
}

async function answers(url: string): Promise<boolean> {
  const response = await fetch(`${url}/_localstack/health`, { signal: AbortSignal.timeout(5000) }).catch(() => {});
  await response?.body?.cancel();
  return response?.ok ?? false;
}

async function waitUntilReady(server: Server, url: string): Promise<void> {
  const deadline = Date.now() + startTimeoutSeconds * 1000;
  while (!(await answers(url))) {
    if (!server.isRunning()) throw new Error(`LocalStack ended while starting:\n${server.log()}`);
    if (Date.now() > deadline)
      throw new Error(`LocalStack was not ready in ${startTimeoutSeconds} s:\n${server.log()}`);
    await sleep(250);
  }
}

async function chooseLauncher(): Promise<(port: number) => Promise<Server>> {
  const mode = process.env.LOCALSTACK_MODE || ((await dockerAnswers()) ? "docker" : "host");
  if (mode !== "host" && mode !== "docker") throw new Error(`LOCALSTACK_MODE is "${mode}". Use "host" or "docker".`);
  // For the tests that only one mode can pass.
  process.env.LOCALSTACK_MODE = mode;
  console.error(`Starting LocalStack in ${mode} mode.`);
  return mode === "docker" ? launchInDocker : launchOnHost;
}

/** Starts and bootstraps a new LocalStack: as `LOCALSTACK_MODE` says, else in Docker if it answers, else on the host. */
export async function startLocalStack(wantedPort?: number): Promise<LocalStack> {
  const port = await getPort({ host: "127.0.0.1", port: wantedPort });
  if (wantedPort && port !== wantedPort) throw new Error(`Port ${wantedPort} is in use. Choose another.`);
  const url = `http://127.0.0.1:${port}`;
  const server = await (await chooseLauncher())(port);
  try {
    await waitUntilReady(server, url);
    await cdkBootstrap(url);
  } catch (error) {
    await server.stop();
    throw error;
  }
  return { url, stop: server.stop };
}

/** Bootstraps a LocalStack that someone else started, and leaves it running. */
export async function joinLocalStack(address: string): Promise<LocalStack> {
  // With an IP address the SDK addresses S3 by path, and `bucket.localhost` need not resolve.
  const url = address.replace(/\/$/, "").replace(/\/\/localhost(?=:|$)/, "//127.0.0.1");
  if (!(await answers(url))) {
    throw new Error(`No LocalStack answers at ${address}. Start it, or unset LOCALSTACK_ENDPOINT.`);
  }
  await cdkBootstrap(url);
  return { url, stop: async () => {} };
}
