import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Counts } from "../../client/prices.ts";
import { STAGE_RESOURCES } from "../../pipeline/resources.ts";
import type { Json } from "../asl/definition.ts";
import { StatesError } from "../asl/errors.ts";
import type { Probe } from "../bootstrap/messages.ts";
import type { CloudClock } from "../clock.ts";
import { arnOf } from "./arns.ts";
import { environmentOf } from "./environment.ts";
import { functionError } from "./faults.ts";
import type { Fleet } from "./fleet.ts";
import type { FunctionFolders } from "./function-folders.ts";
import type { Bundle } from "./sandbox.ts";
import type { CloudOptions, FunctionSpec } from "./types.ts";

interface InProcess {
  readonly name: string;
  readonly arn: string;
  readonly version: string;
  readonly run: (payload: unknown) => unknown;
}

type Version = Bundle | InProcess;

const MAX_RESPONSE_BYTES = 6_291_556;

/** Lambda: the deployed functions, their versions, and invocations. */
export class Functions {
  readonly #fleet: Fleet;
  readonly #clock: CloudClock;
  readonly #options: CloudOptions;
  readonly #folders: FunctionFolders;
  readonly #versions = new Map<string, Version[]>();
  readonly #inFlight = new Set<Promise<unknown>>();

  constructor(fleet: Fleet, clock: CloudClock, options: CloudOptions, folders: FunctionFolders) {
    this.#folders = folders;
    this.#fleet = fleet;
    this.#clock = clock;
    this.#options = options;
  }

  /** Publishes the bundle as it is now, and returns the version's ARN. */
  deployBundle(spec: FunctionSpec): string {
    const { name, timeoutMs = 3000, layer = {}, seesHost } = spec;
    const { memoryMb = STAGE_RESOURCES.memoryMb, memoryLimitMb = memoryMb } = spec;
    if (!existsSync(join(spec.directory, "index.js"))) {
      throw new Error(`Cannot deploy function "${name}": ${spec.directory} has no index.js.`);
    }
    const directory = this.#folders.copy(spec.directory, layer);
    return this.#publish({
      name,
      directory,
      cwd: seesHost ? process.cwd() : directory,
      environment: environmentOf(spec, memoryMb),
      timeoutMs,
      memoryMb,
      memoryLimitMb,
    });
  }

  /** Publishes a function that runs in this process, and returns the version's ARN. */
  deployInProcess(name: string, run: InProcess["run"]): string {
    return this.#publish({ name, run });
  }

  prewarm(arns: readonly string[]): void {
    this.#fleet.prewarm(arns.map((arn) => this.#find(arn)).filter((target) => "directory" in target));
  }

  /** Invokes a function by name or ARN, through the `invoke` hook, and returns its result. */
  async invoke(reference: string, payload: unknown, counts: Counts): Promise<Json> {
    const target = this.#find(reference);
    const { intercept } = this.#options;
    // The hook is tracked as well as the call.
    const work = intercept?.invoke ? 2 : 1;
    const proceed = (sent: unknown = payload, probe?: Probe): Promise<Json> =>
      this.#track(() => this.#call(target, sent, counts, work, probe));
    if (!intercept?.invoke) return proceed();
    return this.#track(async () => JSON.parse(await textOf(() => intercept.invoke?.(target.name, payload, proceed))));
  }

  /** Invokes as a `lambda:invoke` Task does, and returns the response that the Task sees. */
  async invokeForTask(args: Json, counts: Counts): Promise<Json> {
    const { FunctionName, Payload = {} } = (args ?? {}) as { FunctionName?: Json; Payload?: Json };
    const reference = String(FunctionName);
    const ExecutedVersion = /:(\d+)$/.exec(reference)?.[1] ?? "$LATEST";
    return {
      ExecutedVersion,
      Payload: await this.invoke(reference, Payload, counts),
      SdkHttpMetadata: { HttpStatusCode: 200 },
      SdkResponseMetadata: { RequestId: randomUUID() },
      StatusCode: 200,
    };
  }

  /** Resolves when no invocation is in flight. */
  async drain(): Promise<void> {
    while (this.#inFlight.size > 0) await Promise.allSettled(this.#inFlight);
  }

  #publish(content: Omit<Bundle, "arn" | "version"> | Omit<InProcess, "arn" | "version">): string {
    const versions = this.#versions.get(content.name) ?? [];
    const latest = versions.at(-1);
    if (latest && isDeepStrictEqual({ ...latest, ...content }, latest)) return latest.arn;
    const version = String(versions.length + 1);
    const arn = arnOf("lambda", `function:${content.name}:${version}`);
    this.#versions.set(content.name, [...versions, { ...content, arn, version }]);
    return arn;
  }

  #find(reference: string): Version {
    const [name = "", version = "$LATEST"] = reference.replace(/^arn:.*?:function:/, "").split(":");
    const versions = this.#versions.get(name) ?? [];
    const target = version === "$LATEST" ? versions.at(-1) : versions[Number(version) - 1];
    if (!target) throw new StatesError("Lambda.ResourceNotFoundException", `Function not found: ${reference}`);
    return target;
  }

  async #track<T>(work: () => Promise<T>): Promise<T> {
    const running = this.#clock.during(work);
    this.#inFlight.add(running);
    try {
      return await running;
    } finally {
      this.#inFlight.delete(running);
    }
  }

  async #call(target: Version, payload: unknown, counts: Counts, work: number, probe?: Probe): Promise<Json> {
    counts.invocations++;
    const sent = JSON.stringify(payload) ?? "{}";
    const text = await ("directory" in target
      ? this.#fleet.invoke(target, { payload: sent, counts, probe, work })
      : textOf(() => target.run(JSON.parse(sent))));
    if (Buffer.byteLength(text) <= MAX_RESPONSE_BYTES) return JSON.parse(text);
    throw functionError(
      "Function.ResponseSizeTooLarge",
      `Response payload size exceeded maximum allowed payload size (${MAX_RESPONSE_BYTES} bytes).`,
    );
  }
}

/** Runs code of this process as if it were a function: JSON text comes out, or an error as Lambda reports it. */
async function textOf(run: () => unknown): Promise<string> {
  try {
    return JSON.stringify(await run()) ?? "null";
  } catch (error) {
    if (error instanceof StatesError) throw error;
    if (error instanceof Error) throw functionError(error.name, error.message, error.stack?.split("\n"));
    throw functionError(typeof error, String(error), []);
  }
}
