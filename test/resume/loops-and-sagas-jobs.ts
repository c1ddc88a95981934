// Jobs with loops, sagas and needs, before and after an edit. They all have one name, as in scenarios-jobs.ts.
import { eachPar, job, loop, paginate, pass, previous, saga, sequence, stage, withResource } from "stepline";

const named = (pipeline) => job("shop", pipeline);
const step = (name: string) => stage(name, (n: number) => n + 1);
const echo = (name: string) => stage(name, (value: unknown) => value);
const [count, audit, last] = [step("count"), echo("audit"), echo("last")];

const upTo = (end: number, body = count, maxRounds?: number) =>
  loop(body, { until: (n: number) => n >= end, maxRounds });
export const counting = named(upTo(60));
export const auditing = named(upTo(60, count.pipe(audit)));
export const skipping = named(
  upTo(
    60,
    count.map((n) => (n === 30 ? 31 : n)),
  ),
);
export const countingFive = named(upTo(5).pipe(last));
export const reconfigured = named(upTo(5, count.provide({ other: true })).pipe(last));
export const short = named(upTo(5, count, 3).pipe(last));
export const raised = named(upTo(5, count, 5).pipe(last));

const fetch = stage("fetch", (at: number) => ({ page: [at * 10, at * 10 + 1], next: at < 2 ? at + 1 : null }));
const save = echo("save");
const saveAll = eachPar(2, save, { tolerate: { count: 1 } }).map(({ succeeded }) => succeeded);
export const paging = named(paginate(fetch, saveAll).pipe(last));
export const tolerantLoop = named(
  upTo(
    2,
    sequence(
      pass()
        .map((n) => [n])
        .pipe(saveAll),
      count,
    ),
  ),
);

const [reserve, charge, ship] = [step("reserve"), step("charge"), step("ship")];
const [release, refund] = [echo("release"), echo("refund")];
const order = saga(reserve.undo(release).pipe(charge.undo(refund), ship));
export const ordering = named(order.pipe(last));
export const widened = named(saga(order.pipe(last)));
export const noRelease = named(saga(reserve.pipe(charge.undo(refund), ship)).pipe(last));
export const releasingElsewhere = named(
  saga(reserve.undo(release.provide({ other: true })).pipe(charge.undo(refund), ship)).pipe(last),
);
export const noRefund = named(saga(reserve.undo(release).pipe(charge, ship)).pipe(last));
export const reservingFirst = named(saga(reserve.undo(release)).pipe(saga(charge.undo(refund).pipe(ship)), last));
export const handling = named(order.onFailure(() => -1).pipe(last));
export const orderingAtWorst = named(count.orElse(order).pipe(last));
export const loopingAtWorst = named(count.orElse(loop(order, { until: () => true })).pipe(last));
export const handlingAnother = named(
  saga(
    reserve.undo(release).pipe(
      charge.undo(refund).map((n) => n * 2),
      ship,
    ),
  )
    .onFailure(() => -1)
    .pipe(last),
);
export const tolerating = named(
  eachPar(2, order, { tolerate: { count: 1 } })
    .map(({ succeeded }) => succeeded)
    .pipe(last),
);

const [create, fill, swap, drop] = [step("create"), step("fill"), step("swap"), echo("drop")];
const table = withResource(create, fill.pipe(swap), drop);
export const staging = named(table.pipe(last));
export const stagingInSaga = named(saga(table.pipe(last)));
export const stagingReported = named(table.pipe(stage("last", (_, __, needs) => needs, { needs: { fill } })));
export const droppingElsewhere = named(withResource(create, fill.pipe(swap), drop.provide({ other: true })).pipe(last));
export const stagingHandled = named(table.onFailure(() => -1).pipe(last));
export const stagingTolerated = named(
  eachPar(1, table, { tolerate: { count: 1 } })
    .map(({ succeeded }) => succeeded)
    .pipe(last),
);
export const stagingAudited = named(withResource(create, fill.pipe(swap, audit), drop).pipe(last));

const [rates, taxes] = [step("rates"), step("taxes")];
const pricing = (needs) =>
  named(
    rates.pipe(
      taxes,
      stage("price", (_, __, needs) => needs, { needs }),
      last,
    ),
  );
export const needingNothing = pricing(undefined);
export const needingBoth = pricing({ rates, taxes });
export const needingSwapped = pricing({ rates: taxes, taxes: rates });

const advance = stage("advance", (mark: number | undefined) => (mark ?? 0) + 1);
const marking = previous<number>().pipe(advance, last);
export const incremental = named(marking);
export const incrementalAudited = named(marking.pipe(audit));
export const marksNightly = job("shop", marking, { schedule: { cron: "0 6 * * *" } });

export const taxing = named(taxes.pipe(last));
export const taxingAtWorst = named(rates.orElse(taxes).pipe(last));

const savingTwice = pass()
  .map((n) => [n, n + 1])
  .pipe(eachPar(1, save), save);
export const savingOnce = named(savingTwice);
export const savingByTenant = named(
  pass()
    .map(() => [7])
    .pipe(eachPar(1, savingTwice, { key: (n) => `tenant ${n}` })),
);

const isOne = (n: number) => n === 1;
export const orderingIfOne = named(count.if(isOne).do(order).else(audit).pipe(last));
export const neverOrdering = named(count.if(Number.isNaN).do(order).else(audit).pipe(last));
export const stagingIfOne = named(count.if(isOne).do(table).else(audit).pipe(last));
export const orderingPages = named(
  paginate(
    fetch,
    pass()
      .map(([first]) => first)
      .pipe(order),
  ),
);
export const orderingTenfold = named(
  pass()
    .map((n) => n * 10)
    .pipe(order, last),
);
export const countingUndoably = named(saga(upTo(5, count.undo(refund)).pipe(last)));
export const stagingUndoably = named(saga(withResource(create, fill.undo(refund).pipe(swap), drop).pipe(last)));
export const countingInSaga = named(saga(upTo(5)).pipe(last));
export const countingInSagaUndoably = named(saga(upTo(5, count.undo(refund))).pipe(last));
export const orderingElsewhere = named(order.provide({ other: true }).pipe(last));

export const counted = named(count.pipe(order, last));
export const countedInSaga = named(saga(count.pipe(order, last)));
export const countedInTable = named(count.pipe(withResource(create, order, drop), last));
export const countedRetried = named(count.pipe(order.withRetry({ maxAttempts: 2 }), last));
export const countedStaging = named(count.pipe(table, last));
export const countedStagingInSaga = named(count.pipe(saga(table), last));
export const savingInTable = named(withResource(create, fill.map((n) => [n, n + 1]).pipe(saveAll), drop));
export const reservingOutside = named(reserve.pipe(saga(charge.undo(refund).pipe(ship)), last));
export const toleratingInSaga = named(
  saga(eachPar(1, reserve.undo(release).pipe(charge.undo(refund), ship), { tolerate: { count: 1 } })),
);
