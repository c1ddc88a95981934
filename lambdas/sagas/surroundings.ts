// Where a step ran, in a form that outlasts the code's site numbers, so that it can be undone from anywhere.
import { has } from "../../lib/pipeline/kinds.ts";
import { ancestors, type Site, type SiteOf } from "../../lib/pipeline/site.ts";
import { sagasAround } from "../../lib/pipeline/undoing.ts";
import { hashText } from "../../lib/store/digest.ts";
import type { ItemPath, Round, Surroundings } from "../../lib/store/entries.ts";
import { DAWN } from "../../lib/store/epochs.ts";
import { RUN_LOG } from "../../lib/store/undo-log.ts";
import type { Whereabouts } from "../shared/position.ts";
import { idOf, type Session, saltsAround } from "../shared/session.ts";

/** A round that sets nothing aside. */
export const FIRST_ROUND: Round = { round: 0, epoch: DAWN, since: 0, failures: [] };

/** The indices and rounds of a position, with the rounds of a site and of the scopes around it by step id. */
export function surroundingsOf(session: Session, site: Site, { items, rounds }: Whereabouts): Surroundings {
  const known = [site, ...ancestors(site)].filter(({ id }) => rounds[id]);
  return {
    items,
    rounds: Object.fromEntries(known.map((scope) => [idOf(session, scope), rounds[scope.id]])),
  } as Surroundings;
}

/** The position for cleaning up after a site. The sagas that `from` lies in may still cut that off; the others are being undone. */
export function whereaboutsIn(
  session: Session,
  site: Site,
  path: ItemPath,
  { items, rounds }: Surroundings,
  from: Whereabouts,
): Whereabouts {
  const known = [site, ...ancestors(site)].flatMap((scope): [number, Round][] => {
    const round = rounds[idOf(session, scope)];
    // An edit has put it around the site. Epochs are ordered only if each has a number for every scope.
    if (!round && scope !== site && (scope.kind === "saga" || has(scope, "repeats")))
      return [[scope.id, { ...FIRST_ROUND, undoing: true }]];
    const undoing = scope.kind === "saga" && (!from.rounds[scope.id] || from.rounds[scope.id]?.undoing);
    return round ? [[scope.id, { ...round, ...(undoing && { undoing }) }]] : [];
  });
  return { items, path, rounds: Object.fromEntries(known), replay: true };
}

/** Tells apart the times that a site has run in sagas that were undone since. */
export function attemptOf(site: Site, { rounds }: Pick<Whereabouts, "rounds">): string {
  const sagas = [site, ...ancestors(site)].filter((scope) => scope.kind === "saga" && scope.role !== "implicit");
  return sagas.map(({ id }) => rounds[id]?.round ?? "").join(".");
}

/** The id for the log of a saga's attempt. A saga that is repeated goes on with its log, unless a loop gives it another input. */
export function logFor(session: Session, saga: SiteOf<"saga">, outside: Whereabouts, attempt: number): string {
  // In whatever sagas and resources, it is the same saga. Undoing only the repeat could leave half of the first time standing.
  const ignored = saga.role === "saga" ? sagasAround(saga) : [];
  const rounds = { ...outside.rounds, ...Object.fromEntries(ignored.map(({ id }) => [id, FIRST_ROUND])) };
  const around = [outside.path, saga.role === "saga" ? "" : attemptOf(saga, outside), saltsAround(saga, { rounds })];
  return hashText(JSON.stringify([idOf(session, saga), ...around, attempt]));
}

/** The id of the log of a saga's attempt, for a position in that attempt. */
export function logOf(saga: Site, { rounds }: Whereabouts): string {
  return rounds[saga.id]?.log as string;
}

/** The log that lists a saga. */
export function logAround(saga: Site, where: Whereabouts): string {
  const [outer] = sagasAround(saga);
  return outer ? logOf(outer, where) : RUN_LOG;
}

/** The log of the saga or resource that would undo a site, if there is one. */
export function undoingLogOf(site: Site, where: Whereabouts): string | undefined {
  const saga = sagasAround(site).find(({ role }) => role !== "implicit");
  return saga && logOf(saga, where);
}
