import { randomUUID } from "node:crypto";
import type { Json } from "./definition.ts";
import type { StatesError } from "./errors.ts";

const PREFIX = "task-token-";

/** A task's output, or its failure. */
export type Answer = { readonly output: Json } | { readonly failure: StatesError };

/** The task tokens that can still be answered. */
export class TaskTokens {
  readonly #open = new Map<string, (answer: Answer) => void>();

  /** Opens a token, which stays open until it is answered or closed. */
  open(): { token: string; answer: Promise<Answer> } {
    const token = PREFIX + randomUUID();
    return { token, answer: new Promise((resolve) => this.#open.set(token, resolve)) };
  }

  /** Refuses answers to the token from now on. */
  close(token: string): void {
    this.#open.delete(token);
  }

  /** Hands the answer to the waiting Task. Only the first answer counts. */
  answer(token: string, answer: Answer): "accepted" | "closed" | "invalid" {
    const resolve = this.#open.get(token);
    if (!resolve) return token.startsWith(PREFIX) ? "closed" : "invalid";
    this.close(token);
    resolve(answer);
    return "accepted";
  }
}
