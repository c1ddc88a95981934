// How many Lambdas the load of a list's calls is worth.
import type { ListBody } from "../../lib/synth/list-body.ts";
import type { Load, Wave } from "../../lib/synth/protocol.ts";

// How much work pays for a transition. One costs as much as two seconds of a stage's Lambda.
const WORK_PER_TRANSITION_MS = 850;
// Those of a wave, and those of a lane beside the Tasks of its stages.
const TRANSITIONS = { wave: 3, lane: 2 };
// A lane that changes Lambdas pays again for each pass, so narrow lanes need slow calls.
const WORK_PER_CALL_BATCH_MS = 750;
// The first calls may be unlike the rest. So the less has been seen, the more there must be to gain, and a wave has only
// so many times the lanes of the one before.
const EVIDENCE_MS = { least: 250, enough: 1500 };
const MOST_GROWTH = 20;
// Any of several lanes can end their wave, and one of them is bound to meet a few slow calls in a row.
const FAIR_SAMPLE = { calls: 50, orMs: 6000 };
// About this much of a call's time is the runtime's own, until the engine has compiled it. That is no reason for lanes.
const OWN_MS_PER_CALL = 0.4;
// A cold runtime on a slow core can take this long too, so quicker calls count only once there is enough evidence.
const QUICK_CALL_MS = 3;
const SATURATED = 0.6;
const MEMORY_MS = 10_000;

/** Two loads together. The earlier counts for less once it is long, since items may differ along the list. */
export function addLoads(earlier: Load, later: Load): Load {
  const weight = Math.min(1, MEMORY_MS / Math.max(1, earlier.wallMs));
  const sum = (field: keyof Load): number => Math.round(earlier[field] * weight + later[field]);
  return { calls: sum("calls"), busyMs: sum("busyMs"), wallMs: sum("wallMs") };
}

/** How many lanes the items in hand can be shared among, with enough calls in each pass to pay for it. */
function lanesByWidth({ site, ahead, passEvents }: ListBody, callMs: number): number {
  return passEvents > 0 ? ((site.concurrency + ahead) * callMs) / WORK_PER_CALL_BATCH_MS : Infinity;
}

/** How many lanes the limits of a body's only stage can keep busy. */
function lanesByLimits({ stages: [stage, ...others] }: ListBody, busyMsPerCall: number): number {
  const limits = others.length === 0 ? (stage?.limits ?? []) : [];
  const lanes = limits.map(({ calls = Infinity, perMs = 1, atOnce = Infinity }) =>
    Math.min(atOnce, Math.ceil((calls * busyMsPerCall) / perMs / SATURATED)),
  );
  return Math.min(...lanes);
}

/** Whether calls have become so quick that half the lanes would do, with enough passes left to pay for a new wave. */
export function hasSpareLanes(body: ListBody, wave: Wave, { calls, busyMs }: Load, unclaimed: number): boolean {
  if (calls < FAIR_SAMPLE.calls || unclaimed < TRANSITIONS.wave * wave.width) return false;
  return wave.lanes >= 2 * Math.max(wave.leastLanes, lanesByWidth(body, busyMs / calls));
}

/** How many lanes the work of `remaining` items pays for, where there are `lanes`; 1 unless they have no idle time. */
export function lanesWorth(body: ListBody, { calls, busyMs, wallMs }: Load, remaining: number, lanes: number): number {
  if (calls === 0 || busyMs < EVIDENCE_MS.least || busyMs < SATURATED * wallMs) return 1;
  if (busyMs / calls < QUICK_CALL_MS && busyMs < EVIDENCE_MS.enough) return 1;
  if (lanes > 1 && calls < FAIR_SAMPLE.calls && busyMs < FAIR_SAMPLE.orMs) return 1;
  const { site, stages, stops } = body;
  const callMs = busyMs / calls - OWN_MS_PER_CALL;
  const paidFor = (remaining * stages.length * callMs) / WORK_PER_TRANSITION_MS;
  const perLane = TRANSITIONS.lane + stops.length;
  if (paidFor * Math.min(1, busyMs / EVIDENCE_MS.enough) < TRANSITIONS.wave + 2 * perLane) return 1;
  const most = Math.min(lanes * MOST_GROWTH, site.concurrency, remaining, lanesByLimits(body, busyMs / calls));
  return Math.max(1, Math.floor(Math.min(paidFor / perLane, lanesByWidth(body, callMs), most)));
}
