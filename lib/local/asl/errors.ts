/** A failure as Step Functions sees it: an Error name and a Cause, either of which may be missing. */
export class StatesError extends Error {
  readonly error: string | undefined;
  override readonly cause: string | undefined;
  /** Whether `States.ALL` and `States.TaskFailed` match it. */
  readonly matchesWildcards: boolean;

  constructor(error: string | undefined, cause?: string, { matchesWildcards = true } = {}) {
    super(cause);
    this.error = error?.slice(0, 256);
    this.cause = cause?.slice(0, 32_768);
    this.name = this.error ?? "StatesError";
    this.matchesWildcards = matchesWildcards;
  }
}

/** An expression that failed, or gave a value that its field cannot take. */
export class EvaluationError extends Error {
  /** The field, such as `Output/total`. */
  readonly location: string;

  constructor(location: string, message: string) {
    super(message);
    this.location = location;
  }
}

/** A definition that AWS would reject, or that uses something the embedded runner does not implement. */
export class DefinitionError extends Error {
  override readonly name = "DefinitionError";
  /** What is wrong, without the place. */
  readonly reason: string;

  constructor(reason: string, stateName?: string) {
    super(
      `The embedded cloud refuses ${stateName === undefined ? "the definition" : `state "${stateName}"`}: ${reason}.`,
    );
    this.reason = reason;
  }
}

/** The most that a state, a task or an execution takes or returns. */
export const MAX_PAYLOAD_BYTES = 262_144;

/** The value as JSON text. Throws `States.DataLimitExceeded`, naming `source`, if that is over the limit. */
export function limitedJson(value: unknown, source: string, { matchesWildcards = false } = {}): string {
  const text = JSON.stringify(value);
  if (Buffer.byteLength(text) <= MAX_PAYLOAD_BYTES) return text;
  throw new StatesError(
    "States.DataLimitExceeded",
    `The state/task '${source}' returned a result with a size exceeding the maximum number of bytes service limit.`,
    { matchesWildcards },
  );
}
