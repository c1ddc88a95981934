import { randomUUID } from "node:crypto";
import { type Counts, lambdaGbSeconds } from "../../client/prices.ts";
import type { Probe } from "../bootstrap/messages.ts";
import type { CloudClock } from "../clock.ts";
import { hostIdOf } from "./endpoint.ts";
import { faults, functionError } from "./faults.ts";
import type { Reaper } from "./reaper.ts";
import { type ProcessSpec, SandboxProcess } from "./sandbox-process.ts";
import type { AwsResponse, CloudOptions } from "./types.ts";

/** One version of a function, with all that a sandbox needs to run it. */
export interface Bundle {
  readonly name: string;
  readonly arn: string;
  readonly version: string;
  readonly directory: string;
  readonly cwd: string;
  readonly environment: NodeJS.ProcessEnv;
  readonly timeoutMs: number;
  readonly memoryMb: number;
  readonly memoryLimitMb: number;
}

/** What the cloud gives each sandbox. */
export interface CloudServices extends Pick<CloudOptions, "onLog" | "onReport"> {
  readonly endpoint: string;
  readonly accessKeyId: string;
  readonly clock: CloudClock;
  readonly reaper: Reaper;
  readonly codeCacheDir: string;
  /** Answers a DynamoDB request that came by message, or gives nothing to have it sent over HTTP. */
  readonly askTable: (caller: Sandbox, operation: string, body: string) => Promise<AwsResponse | undefined>;
}

/** What an invocation is given. */
export interface Request {
  /** JSON text. */
  readonly payload: string;
  /** Of the execution that the invocation is part of. */
  readonly counts: Counts;
  readonly probe: Probe | undefined;
  /** How many pieces of work the clock counts for it. */
  readonly work: number;
}

const INIT_ALLOWANCE_MS = 10_000;
const SAMPLE_EVERY_MS = 200;
const HEAP_IS_FULL = /^FATAL ERROR: .*out of memory/;

/** A Lambda execution environment: a process that runs one invocation at a time. */
export class Sandbox {
  readonly bundle: Bundle;
  /** The key that this sandbox signs its requests with, by which the endpoint knows it. */
  readonly accessKeyId: string;
  /** Resolves when the bundle has loaded. Rejects with the error that an invocation would get. */
  readonly loaded: Promise<unknown>;
  /** Resolves when the process has gone. */
  readonly ended: Promise<void>;
  /** The latest invocation. */
  request: Request | undefined;
  /** How much that invocation has read from S3. */
  bytesRead = 0;
  peakMb = 0;
  /** The cores that the process was using when it was last sampled, if it has been in this invocation. */
  cores: number | undefined;
  readonly #process: SandboxProcess;
  readonly #services: CloudServices;
  readonly #onEnd: () => void;
  #pending: { resolve(text: string): void; reject(error: Error): void } | undefined;
  #onUtilization: ((share: number) => void)[] = [];
  /** Why the sandbox is ending. */
  #reason: Error | undefined;
  #heapWasFull = false;
  #endIdle: (() => void) | undefined;
  /** The time of loading, until the first invocation is billed for it. */
  #initMs = 0;

  constructor(bundle: Bundle, services: CloudServices, onEnd: () => void) {
    const { endpoint, clock, reaper, codeCacheDir } = services;
    const { directory, name, version, arn, memoryMb } = bundle;
    const accessKeyId = services.accessKeyId + randomUUID().replaceAll("-", "");
    this.bundle = bundle;
    this.accessKeyId = accessKeyId;
    this.#services = services;
    this.#onEnd = onEnd;
    const since = performance.now();
    this.#process = new SandboxProcess({
      ...bundle,
      reaper,
      env: {
        ...bundle.environment,
        AWS_LAMBDA_FUNCTION_VERSION: version,
        LAMBDA_TASK_ROOT: directory,
        STEPLINE_ENDPOINT: endpoint,
        STEPLINE_ACCESS_KEY_ID: accessKeyId,
      },
      onLine: (line) => this.#log(line),
      onMessage: (message) => this.#receive(message),
    });
    this.ended = this.#process.ended.then((how) => {
      if (this.#heapWasFull) this.#endOutOfMemory();
      else void this.end(faults.crash(how));
      this.#pending?.reject(this.#reason as Error);
    });
    const context = {
      functionName: name,
      functionVersion: version,
      invokedFunctionArn: arn,
      memoryLimitInMB: String(memoryMb),
    };
    const hostId = hostIdOf(services);
    const clockOffset = clock.departsFromRealTime ? clock.offset : undefined;
    this.#process.send({
      kind: "init",
      directory,
      codeCacheDir,
      context,
      endpoint,
      accessKeyId,
      hostId,
      clockOffset,
      isVirtualTime: clock.isVirtual,
    });
    this.loaded = this.#reply(INIT_ALLOWANCE_MS + bundle.timeoutMs).then(() => {
      this.#initMs = performance.now() - since;
    });
  }

  get isAlive(): boolean {
    return this.#reason === undefined;
  }

  /** Runs the handler, and returns JSON text. */
  async invoke(request: Request): Promise<string> {
    const { timeoutMs, memoryMb } = this.bundle;
    const since = performance.now() - this.#initMs;
    this.request = request;
    this.bytesRead = this.#initMs = 0;
    this.followClock();
    const { payload, probe, counts } = request;
    const deadline = Date.now() + timeoutMs;
    this.#process.send({ kind: "invoke", payload, awsRequestId: randomUUID(), deadline, probe: probe?.mode });
    try {
      return await this.#reply(timeoutMs);
    } finally {
      counts.lambdaGbSeconds += lambdaGbSeconds(performance.now() - since, memoryMb);
    }
  }

  /** Tells the function where the cloud's clock now is. */
  followClock(): void {
    const { clock } = this.#services;
    if (clock.departsFromRealTime) this.#process.send({ kind: "clock", offset: clock.offset });
  }

  /** The share of the next `ms` in which the function waits for nothing. One that is too busy to say has 1. */
  utilization(ms: number): Promise<number> {
    this.#process.send({ kind: "measure", ms });
    return new Promise((resolve) => {
      this.#onUtilization.push(resolve);
      setTimeout(resolve, 2 * ms, 1).unref();
    });
  }

  /** Ends the process. An invocation in flight fails with `reason`, after its last log line. */
  end(reason: Error = faults.crash()): Promise<void> {
    if (this.isAlive) {
      this.#reason = reason;
      this.#process.kill();
      this.#onEnd();
    }
    return this.ended;
  }

  async #reply(timeoutMs: number): Promise<string> {
    const timeout = setTimeout(() => this.end(faults.timeout(timeoutMs)), timeoutMs);
    const sampling = setInterval(() => this.#sample(), SAMPLE_EVERY_MS);
    try {
      return await new Promise((resolve, reject) => {
        this.#pending = { resolve, reject };
      });
    } finally {
      this.#endIdle?.();
      clearTimeout(timeout);
      clearInterval(sampling);
      this.cores = undefined;
      this.#process.flushLogs();
    }
  }

  /** Looks from outside, since a function that fills its memory in a loop sends no message. */
  async #sample(): Promise<void> {
    const { default: pidusage } = await import("pidusage");
    // The process may have ended meanwhile.
    const stats = await pidusage(this.#process.pid as number, { maxage: 5000 }).catch(() => undefined);
    if (!stats) return;
    this.cores = stats.cpu / 100;
    this.#limitMemory(stats.memory / 2 ** 20);
  }

  #limitMemory(usedMb: number): void {
    this.peakMb = Math.max(this.peakMb, usedMb);
    if (usedMb > this.bundle.memoryLimitMb) this.#endOutOfMemory();
  }

  #endOutOfMemory(): void {
    void this.end(faults.outOfMemory(this.bundle.memoryLimitMb, this.bytesRead));
  }

  #log(line: string): void {
    if (HEAP_IS_FULL.test(line)) this.#heapWasFull = true;
    this.#services.onLog?.(this.bundle.name, line);
  }

  #receive(message: Parameters<ProcessSpec["onMessage"]>[0]): void {
    if (message.kind !== "utilization") this.#endIdle?.();
    if (message.kind === "idle") {
      const wake = (): void => void this.#answer(message.id, undefined);
      this.#endIdle = this.#services.clock.idle(this.request?.work ?? 0, message.ms, wake);
      return;
    }
    if (message.kind === "call") return void this.#answer(message.id, this.request?.probe?.onCall(message));
    if (message.kind === "utilization") {
      for (const resolve of this.#onUtilization.splice(0)) resolve(message.share);
      return;
    }
    // Before every write too, or a stage that Lambda would have killed would leave a checkpoint.
    this.#limitMemory(message.peakMb);
    if (!this.isAlive) return;
    if (message.kind === "table") {
      return void this.#answer(message.id, this.#services.askTable(this, message.operation, message.body));
    }
    this.#services.onReport?.(this.bundle.name, message);
    if (message.kind === "result") return void this.#pending?.resolve(message.text);
    const error = functionError(message.errorType, message.errorMessage, message.trace);
    if (message.kind === "fatal") void this.end(error);
    else this.#pending?.reject(error);
  }

  async #answer(id: number | undefined, answer: unknown): Promise<void> {
    if (id !== undefined) this.#process.send({ kind: "answer", id, answer: await answer });
  }
}
