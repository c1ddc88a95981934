// What each op of a Task does.

import { branchInput } from "../../lib/pipeline/semantics.ts";
import type { SiteOf } from "../../lib/pipeline/site.ts";
import type { Json } from "../../lib/store/encoding.ts";
import { fromFailure, type ReportedError, reportedFailure } from "../../lib/store/failure.ts";
import { LazyValue } from "../../lib/store/lazy-value.ts";
import type { FallbackSite, Op, TaskState } from "../../lib/synth/flow.ts";
import type { StateData } from "../../lib/synth/protocol.ts";
import { freePlaces } from "../shared/limits.ts";
import type { Position } from "../shared/position.ts";
import type { Session } from "../shared/session.ts";
import { accept, ask, reject, send } from "./awaited.ts";
import { Checkpoint } from "./checkpoint.ts";
import { takeOver } from "./handoff.ts";
import { keep, previousOutput, runInput } from "./needs.ts";
import { beginRound, testPoll } from "./rounds.ts";
import { chooseBranch, hasFallenBack, map, mark, recover, tap, wakeTime } from "./single.ts";
import { callStage } from "./stage.ts";

/** One invocation of a Task state. */
export interface TaskInvocation {
  readonly session: Session;
  readonly task: TaskState;
  readonly state: StateData;
  readonly position: Position;
  readonly token?: string;
  /** Whether the execution was redriven since the failure that this state was sent to deal with. */
  readonly redriven: boolean;
  /** Whether this state may have been tried before. */
  readonly isRepeated: boolean;
}

async function runStage({ session, state, position }: TaskInvocation, site: SiteOf<"stage">): Promise<void> {
  if (session.step === undefined) await freePlaces(session, { stage: site, position });
  const checkpoint = await Checkpoint.open(session, site, position);
  if (checkpoint.replay()) return;
  // The control function is here only in place of a Lambda that died.
  if (session.step === undefined) {
    return checkpoint.takeUp().fail(fromFailure(reportedFailure(state.crash as ReportedError, site.name)));
  }
  await callStage(session, site, position, checkpoint);
}

async function until({ session, position }: TaskInvocation, site: SiteOf<"poll">): Promise<void> {
  const wait = await testPoll(session, site, position);
  position.directions = { route: wait === undefined ? 1 : 0, wait };
  if (wait === undefined) return;
  position.value = position.held.get(site.id) as LazyValue;
  position.replay = true;
}

/** Performs an op. A scope that has fallen back before does so again at once, and is then given back. */
export async function perform(invocation: TaskInvocation, op: Op): Promise<FallbackSite | undefined> {
  const { session, state, position, token, redriven } = invocation;
  const { store } = session;
  switch (op.kind) {
    // The handler has done these, or the caller does, since they give no position.
    case "open":
    case "duplicate":
    case "close":
    case "watch":
    case "freeze":
    case "lane":
    case "errand":
      break;
    case "stage":
      await runStage(invocation, op.site);
      break;
    case "constant":
      position.value = LazyValue.ofValue(store, op.site.value);
      break;
    case "map":
      await map(session, op.site, position);
      break;
    case "tap":
      await tap(session, op.site, position);
      break;
    case "runInput":
      position.value = await runInput(session);
      break;
    case "previous":
      position.value = await previousOutput(session);
      break;
    case "keep":
      await keep(session, op.site, position);
      break;
    case "relay":
      await (await import("../relays/index.ts")).runRelay(invocation, op.relay);
      break;
    case "sleep":
    case "sleepUntil":
      position.directions.wait = Math.max(
        0,
        Math.ceil(((await wakeTime(session, op.site, position)) - Date.now()) / 1000),
      );
      break;
    case "route":
      position.directions.route = await chooseBranch(session, op.site, position);
      break;
    case "hold":
      position.held.set(op.site.id, position.value);
      break;
    case "restore":
      position.value = position.held.get(op.site.id) as LazyValue;
      break;
    case "branch":
      position.value = LazyValue.ofValue(store, branchInput(op.site, await position.value.value(), op.index));
      break;
    case "attempt":
      await beginRound(session, op.site, position);
      break;
    case "until":
      await until(invocation, op.site);
      break;
    case "guard":
      position.held.set(op.site.id, position.value);
      return (await hasFallenBack(session, op.site, position)) ? op.site : undefined;
    case "divert":
      await takeOver(session, op.site, position);
      break;
    case "settle":
      await mark(session, op.site, position);
      break;
    case "recover":
      await recover(session, op.site, position);
      break;
    case "ask":
      await ask(session, op.site, position);
      break;
    case "send":
      await send(session, op.site, position, token as string);
      break;
    case "accept":
      await accept(session, op.site, position, state.reply as Json);
      break;
    case "reject":
      await (redriven
        ? ask(session, op.site, position)
        : reject(session, op.site, position, state.crash as ReportedError));
      break;
    case "split":
      await (await import("../lists/index.ts")).split(session, op.site, position);
      break;
    case "list":
      await (await import("../lists/index.ts")).directList(session, op.site, position, state, redriven);
      break;
    default:
      op satisfies never;
  }
  return undefined;
}
