import type { Site } from "../../lib/pipeline/site.ts";
import type { Failure } from "../../lib/store/failure.ts";
import type { LazyValue } from "../../lib/store/lazy-value.ts";
import type { Notebook } from "../lists/notebook.ts";
import type { Whereabouts } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";

/** How far the undoing of one log has come. */
export interface LogProgress {
  /** The key of the record at hand. */
  at?: string;
  failure?: Failure;
  /** In the run's own log: the error that a saga was being undone for when the run was stopped or ran out of time. */
  overtaken?: Failure;
}

/** What loops and sagas ask of the relay that they run in. A method that gives a promise may park the relay. */
export interface Interpreter {
  readonly session: Session;
  readonly notebook: Notebook;
  /** Whether this turn may have been tried before, so that the table knows more than the notes. */
  readonly isRepeated: boolean;
  /** By the id of the log. */
  readonly unwound: Record<string, LogProgress>;
  /** The result of a step. */
  through(site: Site, input: LazyValue, where: Whereabouts): Promise<LazyValue>;
  /** The result of a step, if it takes no call to get. */
  storedResult(site: Site, input: LazyValue, where: Whereabouts): Promise<LazyValue | undefined>;
  /** Lets work that may go on for long end its turn in time, and learn that it is no longer wanted. */
  breathe(): Promise<void>;
  /** Waits until no Lambda is at work in a site. */
  outwait(site: Site, where: Whereabouts): Promise<void>;
}
