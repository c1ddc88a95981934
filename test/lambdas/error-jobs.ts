import { readFileSync } from "node:fs";
import { all, callback, eachPar, job, stage } from "stepline";

class TimeoutError extends Error {}
const library = { TimeoutError: class TimeoutError extends Error {} };

function fail(kind: string): never {
  const cause = Object.assign(new Error("no answer"), { code: "ETIMEDOUT", token: "secret" });
  throw new (kind === "ours" ? TimeoutError : library.TimeoutError)("late", { cause });
}

const policy = { on: [TimeoutError], initialDelayMs: 0 };
const causeOf = (error) => ({ ...error.cause, message: error.cause.message });
const alone = stage("alone", fail).withRetry(policy).onFailure(causeOf);
const sent = callback("sent", fail, { timeoutMs: 60_000 }).withRetry(policy).onFailure(causeOf);
const listed = eachPar(2, stage("listed", fail)).withRetry(policy).onFailure(causeOf);
const input = stage("input", (kind: string) => kind);

export const lookalikes = job("lookalikes", input.pipe(all(alone, sent, input.map((kind) => [kind]).pipe(listed))));

export const reading = job(
  "reading",
  stage("read", (path: string) => readFileSync(path, "utf8")),
);
