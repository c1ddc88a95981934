import { type Context, createLog } from "../../lib/pipeline/context.ts";
import type { Site } from "../../lib/pipeline/site.ts";
import { idempotencyKeyOf } from "../../lib/store/idempotency.ts";
import { type LogScope, writeLog, writeMetric } from "./log.ts";
import type { Position } from "./position.ts";
import { idOf, type Session, saltsAround } from "./session.ts";

/** Who a log line about this site is about. */
export function scopeOf(
  { plan, run }: Session,
  site: Site,
  { items }: Pick<Position, "items">,
  attempt?: number,
): LogScope {
  return { job: plan.job.name, run: run.id, stage: site.label, item: items.length > 0 ? items : undefined, attempt };
}

/** The second argument of a user's function. */
export function contextFor(
  session: Session,
  site: Site,
  position: Position,
  attempt = 1,
  signal = session.signal,
): Context {
  const { run, storage, amendments } = session;
  const scope = scopeOf(session, site, position, attempt);
  const salts = saltsAround(site, position);
  const end = new Date(run.processingDate);
  return {
    config: site.config,
    runId: run.id,
    processingDate: new Date(run.processingDate),
    window: run.windowStart === undefined ? undefined : { start: new Date(run.windowStart), end },
    attempt,
    idempotencyKey: idempotencyKeyOf(storage, run.id, amendments, idOf(session, site), position.path, salts),
    signal,
    log: createLog((level, message, fields) => writeLog(scope, level, message, fields)),
    metric: (name, value, unit = "Count") => writeMetric(scope, name, value, unit),
  };
}
