import type { ResumeProblem } from "../store/runs.ts";
/** Why a request was refused. A refusal changes nothing. */
export type RefusalCode =
  | "InvalidInput"
  | "InputMismatch"
  | "RunNotFound"
  | "RunExpired"
  | "RunStopped"
  | "RunNotRunning"
  | "UndoFailed"
  | "ResumeRefused"
  | "ReplyRefused"
  | "StartFailed";

/** A request that was not carried out, as opposed to a run that failed. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly code: RefusalCode;
  /** For `ResumeRefused`, each way in which the code does not fit the run's finished work. */
  readonly problems: readonly ResumeProblem[];

  constructor(code: RefusalCode, message: string, problems: readonly ResumeProblem[] = []) {
    super(message);
    this.problems = problems;
    this.code = code;
  }
}

const CODES: Readonly<Record<string, RefusalCode>> = {
  ValidationError: "InvalidInput",
  UnsupportedValue: "InvalidInput",
  ValueTooLarge: "InvalidInput",
  InputMismatch: "InputMismatch",
  RunNotFound: "RunNotFound",
  RunExpired: "RunExpired",
  RunStopped: "RunStopped",
  ResumeRefused: "ResumeRefused",
};

/** The refusal that an error of ours amounts to, if any. */
export function refusalFor({ name, message }: Pick<Error, "name" | "message">): Refusal | undefined {
  return Object.hasOwn(CODES, name) ? new Refusal(CODES[name] as RefusalCode, message) : undefined;
}

/** Throws an error, as a refusal if it amounts to one. */
export function refuse(error: unknown): never {
  throw refusalFor(error as Error) ?? error;
}
