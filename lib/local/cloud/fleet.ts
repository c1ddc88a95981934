import { availableParallelism, totalmem } from "node:os";
import { setTimeout } from "node:timers/promises";
import { Semaphore } from "../../pipeline/semaphore.ts";
import { faults } from "./faults.ts";
import { type Bundle, type CloudServices, type Request, Sandbox } from "./sandbox.ts";

interface Queued extends Request {
  resolve(text: string): void;
  reject(error: unknown): void;
}

/** The sandboxes of one function version, and the invocations waiting for them. */
interface Pool {
  readonly bundle: Bundle;
  /** Longest idle first. */
  readonly idle: Sandbox[];
  readonly queue: Queued[];
  /** How many sandboxes it has or is about to have, and how many of those have not loaded yet. */
  size: number;
  loading: number;
  invocations: number;
  isConsideringGrowth: boolean;
  /** When an invocation last got a sandbox. */
  servedAt: number;
  /** The functions that are likely to be invoked next. */
  next: readonly Bundle[];
  /** Whether it is one of more functions than can stay warm. */
  isCrowded: boolean;
}

const CORES = availableParallelism();
/** About what a sandbox costs to start. A queue that clears sooner is better served by the sandboxes there are. */
const PATIENCE_MS = 50;
/** How long sandboxes may all be taken before more are started anyway: one may be waiting for a queued invocation. */
const STALL_MS = { blocked: 500, computing: 5000 };
/** Below this many cores in use, sandboxes that seem busy are blocked, by `execSync` for example. */
const BLOCKED_CORES = 0.1;
/** The share of its time above which this thread, which serves every request, is the bottleneck. */
const SATURATED = 0.7;
/** After this long, a sandbox that is still loading no longer holds up the start of another. */
const SLOW_LOAD_MS = 1000;
const PREWARMED = Math.min(CORES + 1, 4);
const MAX_SANDBOXES_PER_FUNCTION = 256;
/** A sandbox has about 16 MiB of its own. */
const MAX_WARM_FUNCTIONS = 20;
const MAX_IDLE_MB = Math.max(2048, Math.min(totalmem(), process.constrainedMemory() || Infinity) / 8 / 2 ** 20);

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/** All the sandboxes. A waiting invocation takes the first of its function's to be free, whether warm or new. */
export class Fleet {
  readonly #services: CloudServices;
  readonly #pools = new Map<Bundle, Pool>();
  /** Every sandbox whose process has not gone yet. */
  readonly #byAccessKey = new Map<string, Sandbox>();
  /** Longest idle first. */
  readonly #idle = new Set<Sandbox>();
  /** Starting more at once would take more memory, and no less time. */
  readonly #starts = new Semaphore(CORES + 1);
  #isClosed = false;

  constructor(services: CloudServices) {
    this.#services = services;
    services.clock.onAdvance = () => {
      for (const sandbox of this.#busy()) sandbox.followClock();
    };
  }

  /** Runs the function, and returns JSON text. */
  invoke(bundle: Bundle, request: Request): Promise<string> {
    return new Promise((resolve, reject) => {
      const pool = this.#poolOf(bundle);
      pool.queue.push({ ...request, resolve, reject });
      this.#dispatch(pool);
    });
  }

  /** Starts each function a little ahead of its turn. A bundle that cannot load says so when it is invoked. */
  prewarm(inOrder: readonly Bundle[]): void {
    for (const [index, bundle] of inOrder.entries()) {
      const next = inOrder.slice(index + 1, index + 1 + PREWARMED);
      Object.assign(this.#poolOf(bundle), { next, isCrowded: inOrder.length > MAX_WARM_FUNCTIONS });
    }
    this.#warm(inOrder.slice(0, PREWARMED));
  }

  /** The live sandbox that signs with this key. */
  callerOf(accessKeyId: string): Sandbox | undefined {
    const sandbox = this.#byAccessKey.get(accessKeyId);
    return sandbox?.isAlive ? sandbox : undefined;
  }

  /** Ends every sandbox, and fails every invocation. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#byAccessKey.values()].map((sandbox) => sandbox.end()));
  }

  #poolOf(bundle: Bundle): Pool {
    const pool = this.#pools.get(bundle) ?? {
      bundle,
      idle: [],
      queue: [],
      size: 0,
      loading: 0,
      invocations: 0,
      isConsideringGrowth: false,
      servedAt: performance.now(),
      next: [],
      isCrowded: false,
    };
    this.#pools.set(bundle, pool);
    return pool;
  }

  #busy(): Sandbox[] {
    return [...this.#byAccessKey.values()].filter((sandbox) => sandbox.isAlive && !this.#idle.has(sandbox));
  }

  #warm(bundles: readonly Bundle[]): void {
    for (const pool of bundles.map((bundle) => this.#poolOf(bundle))) if (pool.size === 0) void this.#start(pool);
  }

  #dispatch(pool: Pool): void {
    const { queue, idle } = pool;
    if (this.#isClosed) for (const queued of queue.splice(0)) queued.reject(faults.crash());
    while (queue.length > 0 && idle.length > 0) void this.#run(pool, idle.pop() as Sandbox, queue.shift() as Queued);
    if (queue.length === 0) return;
    if (pool.size === 0) void this.#start(pool);
    else if (pool.loading === 0 && !pool.isConsideringGrowth) void this.#considerGrowth(pool);
  }

  /** More sandboxes help only if the present ones are waiting. Each costs memory, and runs slowly until V8 warms up. */
  async #considerGrowth(pool: Pool): Promise<void> {
    pool.isConsideringGrowth = true;
    const ownBefore = performance.eventLoopUtilization();
    // Unlike CPU time, utilization includes waiting for a core that another process has.
    const [shares] = await Promise.all([
      Promise.all(pool.size < CORES ? [] : this.#busy().map((sandbox) => sandbox.utilization(PATIENCE_MS))),
      setTimeout(PATIENCE_MS),
    ]);
    const own = performance.eventLoopUtilization(ownBefore).utilization;
    const busy = this.#busy();
    const sampled = busy.flatMap(({ cores }) => cores ?? []);
    // A blocked thread counts as utilized, so where invocations last long enough to be sampled, their CPU time tells.
    const used = sampled.length >= busy.length / 2 ? Math.min(sum(shares), sum(sampled)) : sum(shares);
    const wouldHelp = own < SATURATED && (pool.size < CORES || own + used < CORES / 4);
    const isBlocked = sum(sampled) < BLOCKED_CORES;
    const isStalled = performance.now() - pool.servedAt > (isBlocked ? STALL_MS.blocked : STALL_MS.computing);
    const doubling = Math.min(pool.queue.length, pool.size, MAX_SANDBOXES_PER_FUNCTION - pool.size);
    if (wouldHelp || isStalled) for (let started = 0; started < doubling; started++) void this.#start(pool);
    pool.isConsideringGrowth = false;
    this.#dispatch(pool);
  }

  async #start(pool: Pool): Promise<void> {
    pool.size++;
    pool.loading++;
    await this.#starts.take();
    const sandbox = this.#isClosed ? undefined : this.#create(pool);
    const loaded = sandbox?.loaded.catch((error) => pool.queue.shift()?.reject(error));
    void Promise.race([loaded, setTimeout(SLOW_LOAD_MS, undefined, { ref: false })]).then(() => this.#starts.release());
    await loaded;
    pool.loading--;
    this.#release(pool, sandbox);
  }

  /** If no process can be made, as for variables that are too large, an invocation fails with the reason. */
  #create(pool: Pool): Sandbox | undefined {
    try {
      const sandbox: Sandbox = new Sandbox(pool.bundle, this.#services, () => {
        pool.size--;
        if (this.#idle.delete(sandbox)) pool.idle.splice(pool.idle.indexOf(sandbox), 1);
      });
      this.#byAccessKey.set(sandbox.accessKeyId, sandbox);
      void sandbox.ended.then(() => this.#byAccessKey.delete(sandbox.accessKeyId));
      return sandbox;
    } catch (error) {
      pool.size--;
      pool.queue.shift()?.reject(faults.crash(`its process could not start: ${(error as Error).message}`));
      return undefined;
    }
  }

  async #run(pool: Pool, sandbox: Sandbox, { resolve, reject, ...request }: Queued): Promise<void> {
    const wasCold = sandbox.request === undefined;
    this.#idle.delete(sandbox);
    pool.servedAt = performance.now();
    pool.invocations++;
    const invoked = sandbox.invoke(request).then(resolve, reject);
    if (wasCold) this.#warm(pool.next);
    await invoked;
    // In a large job, a function must show that it is used again before it may stay warm.
    if (pool.isCrowded && pool.invocations === 1 && pool.queue.length === 0) void sandbox.end();
    this.#release(pool, sandbox);
  }

  #release(pool: Pool, sandbox: Sandbox | undefined): void {
    if (sandbox?.isAlive) {
      pool.idle.push(sandbox);
      this.#idle.add(sandbox);
    }
    this.#dispatch(pool);
    for (let surplus = this.#surplus(); surplus; surplus = this.#surplus()) void surplus.end();
  }

  /** An idle sandbox that there is no room for. */
  #surplus(): Sandbox | undefined {
    const idle = [...this.#idle];
    if (new Set(idle.map(({ bundle }) => bundle)).size > MAX_WARM_FUNCTIONS) return idle[0];
    if (sum(idle.map(({ peakMb }) => peakMb)) <= MAX_IDLE_MB) return undefined;
    // A function's spare sandboxes go before another function's only one.
    return idle.find(({ bundle }) => this.#poolOf(bundle).size > 1) ?? idle[0];
  }
}
