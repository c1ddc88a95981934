import type { Context, RetryOptions } from "stepline";
import { readSecret } from "./secrets.ts";

/** An HTTP API that takes a bearer token. */
export interface Api {
  url: string;
  /** The ARN of a secret that holds the token. */
  secretArn: string;
}

/** The API has answered 429. */
export class RateLimited extends Error {
  override readonly name = "RateLimited";
  /** NaN if the API did not say. */
  readonly waitMs: number;

  /** Retry-After is a number of seconds or a date. */
  constructor(message: string, retryAfter: string) {
    super(message);
    this.waitMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  }
}

/** The API has said no, and would say so again. */
export class Rejected extends Error {
  override readonly name = "Rejected";
}

/** For `withRetry`: wait as long as a 429 asks, accept a refusal, and back off from anything else. */
export const API_RETRIES: readonly RetryOptions[] = [
  {
    on: [RateLimited],
    maxAttempts: 20,
    initialDelayMs: 1000,
    maxDelayMs: 60_000,
    retryAfterMs: (error) => error.waitMs,
  },
  { on: [Rejected], maxAttempts: 1 },
  { maxAttempts: 5, initialDelayMs: 1000 },
];

/** Makes one request: a GET, or with a body a POST, which the API carries out once however often the stage is called. */
export async function request(api: Api, context: Context, path: string, body?: object): Promise<unknown> {
  const method = body ? "POST" : "GET";
  const response = await fetch(api.url + path, {
    method,
    headers: {
      authorization: `Bearer ${await readSecret(api.secretArn)}`,
      ...(body && { "content-type": "application/json", "idempotency-key": context.idempotencyKey }),
    },
    body: JSON.stringify(body),
    signal: context.signal,
  });
  if (response.ok) return response.json();
  const message = `${method} ${path} answered ${response.status}: ${await response.text()}`;
  if (response.status === 429) throw new RateLimited(message, response.headers.get("retry-after") ?? "");
  throw response.status < 500 && response.status !== 408 ? new Rejected(message) : new Error(message);
}
