const PASSING_CLIENT_ERROR = /Throttl|Throughput|LimitExceeded|SlowDown|Timeout|Conflict/;

/** A call to one of our own AWS resources failed. No handler of the user's ever sees this. */
export class ServiceFault extends Error {
  override name = "ServiceFault";
  /** Whether trying again later may work, as it would not after a missing permission or table. */
  readonly transient: boolean;
  /** Whether the service could be reached. */
  readonly answered: boolean;
  /** Whether the caller lacks the permission. */
  readonly denied: boolean;

  constructor(action: string, cause: unknown) {
    const { name, message, $metadata } = cause as Error & { $metadata?: { httpStatusCode?: number } };
    super(`Could not ${action}: ${name}: ${message}`, { cause });
    const status = $metadata?.httpStatusCode ?? 0;
    this.answered = status > 0;
    this.denied = String(name).startsWith("AccessDenied");
    this.transient = status < 400 || status >= 500 || status === 429 || PASSING_CLIENT_ERROR.test(name);
  }
}

/** Awaits an AWS call. An error with one of the `expected` names gives undefined; any other is a `ServiceFault`. */
export async function callAws<Result>(action: string, call: Promise<Result>): Promise<Result>;
export async function callAws<Result>(
  action: string,
  call: Promise<Result>,
  ...expected: string[]
): Promise<Result | undefined>;
export async function callAws(action: string, call: Promise<unknown>, ...expected: string[]): Promise<unknown> {
  try {
    return await call;
  } catch (error) {
    if (expected.includes((error as Error).name)) return undefined;
    throw new ServiceFault(action, error);
  }
}

/** A call that an earlier execution made may still be running, so the state has to be tried again later. */
export class StillRunning extends ServiceFault {
  constructor(steps: readonly string[]) {
    const named = steps.map((step) => `"${step}"`).join(", ");
    super("go on yet", {
      name: "StillRunning",
      message: `An earlier execution's call of ${named} may still be running.`,
    });
  }
}

/** The run is to wind down once its tasks have ended, so the state waits to be cut off. */
export class Frozen extends ServiceFault {
  constructor() {
    super("go on", { name: "Frozen", message: "The run is ending, and waits only for its tasks." });
  }
}

/** A limit has no room for a call, so the state has to be tried again later. */
export class WaitingForLimit extends ServiceFault {
  /** The name that the retrier with the right delay lists, or the catcher that leads to the limit's line. */
  readonly retriedAs: string;
  /** About how long to stay away. */
  readonly ms: number;

  constructor(limit: string, retriedAs: string, ms: number) {
    super("go on yet", {});
    this.message = `Waiting for limit "${limit}"`;
    this.retriedAs = retriedAs;
    this.ms = ms;
  }
}
