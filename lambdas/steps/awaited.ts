// Callbacks and tasks: Step Functions does the waiting, and these ops stand before and after it.

import { FatalError, type StageError } from "../../lib/pipeline/errors.ts";
import { isWaitFor } from "../../lib/pipeline/kinds.ts";
import { blame, checkInput, checkOutput, timeoutOf } from "../../lib/pipeline/semantics.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { CallbackContext } from "../../lib/pipeline/stage.ts";
import { encode, isPlain, type Json } from "../../lib/store/encoding.ts";
import type { CallEntry } from "../../lib/store/entries.ts";
import { replyOf } from "../../lib/store/envelope.ts";
import { fromFailure, type ReportedError, reportedFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import { answer, hasKeptReply, takeKeptReply } from "../../lib/store/replies.ts";
import { SERVICE_ERRORS, THROTTLED, TRANSIENT } from "../../lib/synth/error-names.ts";
import type { AwaitedSite } from "../../lib/synth/flow.ts";
import { ROUTE } from "../../lib/synth/protocol.ts";
import { contextFor } from "../shared/context.ts";
import type { Position } from "../shared/position.ts";
import { idOf, type Session, termOf } from "../shared/session.ts";
import { Ready } from "../shared/thrown.ts";
import { Checkpoint } from "./checkpoint.ts";
import { listen, takeSignal } from "./signals.ts";

const MOST_TASK_INPUT_BYTES = 128 * 1024;

async function plainInput(session: Session, site: AwaitedSite, input: unknown): Promise<Json> {
  const lazy = LazyValue.ofValue(session.store, (await checkInput(site, input)) ?? null);
  const text = await lazy.text();
  if (isPlain(text) && Buffer.byteLength(text) <= MOST_TASK_INPUT_BYTES) return lazy.json();
  throw new FatalError(
    "UnsupportedValue",
    `Task "${site.name}" takes plain JSON of at most 128 KiB. Reshape its input with .map().`,
  );
}

/** Looks up a step that may have begun in an earlier state, and so has an entry even in a new run. */
async function reopen(session: Session, site: AwaitedSite, position: Position): Promise<Checkpoint> {
  return (await Checkpoint.open(session, site, position, true)).takeUp();
}

async function endTask(session: Session, site: AwaitedSite, position: Position): Promise<void> {
  if (site.kind === "task" && session.presence)
    await (await import("../relays/index.ts")).endTask(session, site, position);
}

/** Skips a step that has finished, and otherwise prepares it. */
export async function ask(session: Session, site: AwaitedSite, position: Position): Promise<void> {
  const checkpoint = await Checkpoint.open(session, site, position);
  const finished = checkpoint.replay();
  position.directions.route = finished ? ROUTE.skip : ROUTE.work;
  if (finished || site.kind !== "task") return;
  await checkpoint.takeUp().begin({});
  await checkpoint.attemptCall(async (input) => {
    position.directions.plain = await plainInput(session, site, input);
  });
  if (session.presence) await (await import("../relays/index.ts")).beginTask(session, site, position);
}

/** Stores a reply that came before the callback as its result. False if there is none. */
async function takeEarlyReply(session: Session, site: AwaitedSite, { path, items }: Position): Promise<boolean> {
  const { store, amendments } = session;
  const [step, to] = [idOf(session, site), { name: site.name, item: items, execution: session.run.execution }];
  if (!(await hasKeptReply(store, { step, path }, to))) return false;
  const use = { step, path, entry: (await store.get(step, path)) as CallEntry };
  const reply = use.entry.term === termOf(session) && (await takeKeptReply(store, site.name, use, amendments));
  return Boolean(reply && (await answer(store, use, reply, Date.now())).done);
}

/** Stores a callback's token, and hands it to the user's function. */
export async function send(
  session: Session,
  site: SiteOf<"callback">,
  position: Position,
  token: string,
): Promise<void> {
  const checkpoint = await reopen(session, site, position);
  if (site.signal) return listen(session, site, position, checkpoint, token);
  const context: CallbackContext = { ...contextFor(session, site, position, checkpoint.attempt), token };
  await checkpoint.begin({ token });
  await checkpoint.attemptCall(async (input) =>
    session.callStep(site, position.items, await checkInput(site, input), context),
  );
  if (await takeEarlyReply(session, site, position)) throw new Ready();
}

/** Checks and stores a result. */
export async function accept(session: Session, site: AwaitedSite, position: Position, reply: Json): Promise<void> {
  await endTask(session, site, position);
  if (isWaitFor(site)) return reject(session, site, position, { Error: "States.Timeout" });
  const checkpoint = await reopen(session, site, position);
  if (checkpoint.replay()) return;
  const value = await LazyValue.ofRef(
    session.store,
    site.kind === "task" ? { value: encode(reply) } : replyOf(reply),
  ).value();
  await checkpoint.run(() => checkOutput(site, value));
}

function errorOf(site: AwaitedSite, position: Position, report: ReportedError): StageError {
  if (site.kind === "callback" && report.Error === "States.Timeout")
    return blame(site, timeoutOf(site), position.items);
  const failure = reportedFailure(report, site.name, position.items);
  const isOurs = [...SERVICE_ERRORS, THROTTLED, TRANSIENT].includes(failure.name);
  return fromFailure({ ...failure, ...(isOurs && { fatal: true }) });
}

/** Stores and throws the error that Step Functions reported, unless a reply or a signal has been stored. */
export async function reject(
  session: Session,
  site: AwaitedSite,
  position: Position,
  report: ReportedError,
): Promise<void> {
  await endTask(session, site, position);
  // Whoever kept a reply just as the callback began may have died before handing it over.
  if (site.kind === "callback" && !site.signal && report.Error === "States.Timeout")
    await takeEarlyReply(session, site, position);
  const checkpoint = await reopen(session, site, position);
  const isAnswered =
    checkpoint.replay() || (site.kind === "callback" && (await takeSignal(session, site, position, checkpoint)));
  if (!isAnswered) await checkpoint.fail(errorOf(site, position, report));
  position.directions.route = ROUTE.skip;
}
