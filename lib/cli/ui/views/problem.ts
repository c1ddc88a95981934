import { Refusal } from "../../../client/index.ts";
import { type Html, html } from "../../../client/report/html.ts";
import { explainAwsError } from "../../../client/stack.ts";

/** What went wrong, with the remedy if it lies in the AWS setup. */
export function messageOf(error: unknown): string {
  return (explainAwsError(error) as Partial<Error> | undefined)?.message ?? String(error);
}

/** The error for an address that leads nowhere. */
export function notFound(message: string): Error {
  return Object.assign(new Error(message), { name: "NotFound" });
}

/** The HTTP status for an error: 500 only if nobody foresaw it. */
export function statusFor(error: unknown): 404 | 422 | 500 | 502 {
  if (error instanceof Refusal) return error.code === "RunNotFound" ? 404 : 422;
  const { name } = Object(error) as Error;
  if (name === "NotFound") return 404;
  if (name === "ServiceFault" || explainAwsError(error) !== error) return 502;
  return ["UsageError", "InvalidArgumentError"].includes(name) ? 422 : 500;
}

/** The headline of each status. */
export const HEADLINES = {
  404: "Not found",
  422: "That cannot be done",
  500: "Something went wrong",
  502: "AWS did not answer as asked",
} as const;

/** An error in place of what was asked for. */
export function problem(error: unknown): Html {
  return html`<div class="notice bad problem" role="alert"><b>${HEADLINES[statusFor(error)]}</b><p>${messageOf(error)}</p></div>`;
}
