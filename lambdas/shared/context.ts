import { type Context, createLog } from "../../lib/pipeline/context.ts";
import { isNamed } from "../../lib/pipeline/kinds.ts";
import { keyPrefix, type Site } from "../../lib/pipeline/site.ts";
import { amendmentOf } from "../../lib/store/amendments.ts";
import { idempotencyKeyOf } from "../../lib/store/idempotency.ts";
import { type LogScope, writeLog, writeMetric } from "./log.ts";
import type { Position } from "./position.ts";
import { idOf, roundsAround, type Session, saltsAround } from "./session.ts";

/** Who a log line about this site is about. */
export function scopeOf(
  session: Session,
  site: Site,
  { items, path }: Pick<Position, "items" | "path">,
  attempt?: number,
): LogScope {
  const id = idOf(session, site);
  return {
    job: session.plan.job.name,
    run: session.run.id,
    stage: site.label,
    // Set even if undefined, so that a user's field cannot take their place.
    steplineStep: isNamed(site) && id !== `${keyPrefix(site.label)}1` ? id : undefined,
    item: items.length > 0 ? items : undefined,
    steplineItem: items.length > 0 ? path.join(".") : undefined,
    attempt,
  };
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
  const id = idOf(session, site);
  const undoing = roundsAround(site, position).findLast(({ generation }) => generation !== undefined);
  const generation = undoing?.generation ?? amendmentOf(amendments, id, position.path).generation;
  const end = new Date(run.processingDate);
  return {
    config: site.config,
    runId: run.id,
    processingDate: new Date(run.processingDate),
    window: run.windowStart === undefined ? undefined : { start: new Date(run.windowStart), end },
    attempt,
    idempotencyKey: idempotencyKeyOf(storage, run.id, generation, id, position.path, salts),
    signal,
    log: createLog((level, message, fields) => writeLog(scope, level, message, fields)),
    metric: (name, value, unit = "Count") => writeMetric(scope, name, value, unit),
  };
}
