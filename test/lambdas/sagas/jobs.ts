// Sagas whose stages the tests replace, to keep a ledger of their effects.
import { allPar, callback, each, eachPar, job, paginate, pass, saga, sleep, stage, task, withResource } from "stepline";

const step = (name: string) => stage(name, (value) => value);
const [reserve, charge, ship, release, refund, open, close] = "reserve charge ship release refund open close"
  .split(" ")
  .map(step);
const approve = callback("approve", () => {}, { timeoutMs: 86_400_000 });
const reserved = reserve.undo(release);
const charged = charge.undo(refund);
const order = saga(reserved.pipe(charged, ship));
const lines = pass().map(() => ["a", "b"]);
const asOrder = pass().map(() => "order");

export const TIMEOUT_MS = 60_000;
const timed = (name: string, pipeline) => job(name, pipeline, { timeoutMs: TIMEOUT_MS });

export const chain = timed("chain", order);
export const branches = timed("branches", saga(allPar(reserved, charged.pipe(ship))));
export const list = timed("list", saga(lines.pipe(eachPar(2, reserved), asOrder, charged, ship)));
export const items = timed("items", lines.pipe(eachPar(2, saga(reserved.pipe(ship)))));
export const orders = job("orders", eachPar(20, saga(reserved.pipe(charged, ship)), { tolerate: { percent: 100 } }));
const kept = stage("kept", (value) => value);
export const oneByOne = job("listed", kept.pipe(each(order)));
export const sideBySide = job("listed", kept.pipe(eachPar(4, order)));
export const together = job("listed", saga(kept.pipe(eachPar(4, reserved.pipe(charged)))));
const withoutO1 = kept.map((all) => all.filter((one) => one !== "o1"));
const corrected = kept.map((all) => all.map((one) => (one === "o1" ? "O1" : one)));
export const oneByOneCorrected = job("listed", corrected.pipe(each(order)));
export const oneByOneWithout = job("listed", withoutO1.pipe(each(order)));
export const sideBySideWithout = job("listed", withoutO1.pipe(eachPar(4, order)));
export const togetherWithout = job("listed", saga(withoutO1.pipe(eachPar(4, reserved.pipe(charged)))));
export const single = job("single", eachPar(4, saga(reserved)));
export const eager = job("eager", eachPar(4, saga(reserved.pipe(ship)), { ahead: 1000 }));
const hourly = { maxAttempts: 4, initialDelayMs: 3_600_000, maxDelayMs: 3_600_000, jitter: false };
const slowToUndo = saga(reserve.undo(release.withRetry(hourly)).pipe(ship));
export const patient = job("patient", eachPar(2, slowToUndo, { tolerate: { count: 1 } }));
export const spread = timed("spread", eachPar(2, slowToUndo, { tolerate: { count: 1 }, perLambda: 1 }));
export const lateAlone = timed("lateAlone", slowToUndo);
export const lateInside = timed("lateInside", saga(charged.pipe(slowToUndo)));
export const lateBeside = timed(
  "lateBeside",
  allPar(saga(reserve.undo(release.withRetry(hourly)).pipe(approve)), sleep(5000).pipe(ship)),
);
export const repeated = job("repeated", saga(reserved.pipe(charged, ship).withRetry({ maxAttempts: 2 })));
export const resource = timed("resource", withResource(open, saga(charged.pipe(ship)), close));

export const nightly = job("nightly", asOrder.pipe(order), { schedule: { cron: "0 6 * * *", since: "2026-03-01" } });
export const approved = job("approved", saga(reserved.pipe(approve, ship)));
export const sleeping = timed("sleeping", withResource(open, sleep(86_400_000).pipe(ship), close));
export const unwatched = timed("unwatched", reserve.pipe(sleep(86_400_000), ship));
export const paged = job(
  "paged",
  saga(
    paginate(
      pass().map((n) => ({ page: [`${n}a`, `${n}b`], next: n < 1 ? n + 1 : null })),
      each(reserved),
    ).pipe(ship),
  ),
);
const crawl = task("crawl").undo(release);
export const crawling = job("crawling", lines.pipe(eachPar(2, saga(crawl.pipe(ship)))));
const many = pass().map(() => Array.from({ length: 500 }, (_, index) => index));
export const exporting = timed("exporting", saga(allPar(crawl.pipe(ship), approve, many.pipe(each(charge)))));
export const awaiting = job("awaiting", saga(allPar(crawl, approve)));
export const oversized = job("oversized", saga(reserved.map(() => () => {}).pipe(ship)).orElse(charge));
export const queued = job("queued", withResource(open, sleep(45_000).pipe(ship), close), {
  timeoutMs: TIMEOUT_MS,
  concurrency: { limit: 1 },
});
export const ifWanted = job("ifWanted", kept.if(Boolean).do(order).else(kept.map(String)));

const around = (pipeline) => job("wrapped", kept.pipe(pipeline));
const holding = (body) => withResource(open, body, close);
const twice = { maxAttempts: 2, initialDelayMs: 1 };
export const bare = around(order);
export const inSaga = around(saga(order));
export const inWiderSaga = job("wrapped", saga(kept.pipe(order)));
export const inResource = around(holding(order));
export const inBoth = around(saga(holding(order)));
export const inRetry = around(order.withRetry(twice));
export const inRetriedResource = around(holding(order).withRetry(twice));
export const inBranch = around(allPar(order, pass()));
export const inHandledSaga = around(saga(order).orElse(asOrder));
export const nested = around(saga(saga(reserved).pipe(saga(charged.pipe(ship)))));

const thenFails = (body) => saga(body.pipe(asOrder, ship));
const inTurn = reserved.pipe(saga(charged));
export const sagaInList = job("sagaInList", thenFails(lines.pipe(each(inTurn))));
export const sagaFirstInList = job("sagaFirstInList", thenFails(lines.pipe(eachPar(2, saga(reserved).pipe(charged)))));
export const resourceInList = job("resourceInList", thenFails(lines.pipe(each(reserved.pipe(holding(charged))))));
export const sagaInBranch = job("sagaInBranch", thenFails(allPar(inTurn, pass())));
export const sagaInRetry = job("sagaInRetry", saga(saga(reserved).pipe(charged, ship).withRetry(twice)));
export const sagasRetried = job("sagasRetried", thenFails(saga(inTurn)).withRetry(twice));

const thenShips = (body) =>
  job(
    "complete",
    kept.pipe(
      body,
      stage("notify", (value) => value),
    ),
  );
const whole = reserved.pipe(charged, ship);
export const complete = thenShips(saga(whole));
export const completeInSaga = thenShips(saga(saga(whole)));
export const completeInResource = thenShips(holding(saga(whole)));
export const completeApart = thenShips(saga(reserved).pipe(saga(charged.pipe(ship))));
export const completeWithoutRefund = thenShips(saga(reserved.pipe(charge, ship)));

export const completeNested = thenShips(saga(saga(reserved).pipe(charged, ship)));
export const completeSplitInSaga = thenShips(saga(saga(reserved.pipe(saga(charged), ship))));
export const completeInTurn = thenShips(saga(saga(reserved.pipe(ship)).pipe(charged)));
export const eachComplete = thenShips(lines.pipe(each(saga(whole))));
export const allComplete = thenShips(saga(lines.pipe(each(saga(whole)))));

const notifiedTwice = (body) => job("notified", body.pipe(ship).withRetry(twice));
export const resourceRetried = notifiedTwice(holding(saga(charged)));
export const sagaRetried = notifiedTwice(saga(charged));
export const resourcesRetried = notifiedTwice(lines.pipe(eachPar(2, holding(saga(charged))), asOrder));
export const resourceRetriedInSaga = job("notified", saga(holding(charged).pipe(ship).withRetry(twice)));

export const relisted = job("relisted", kept.pipe(each(reserve.pipe(approve))).withRetry(twice));
export const afterNewStage = around(open.pipe(order));
export const refundRenamed = around(saga(reserved.pipe(charge.undo(step("repay")), ship)));
export const held = around(holding(ship));
export const heldOtherwise = around(withResource(step("lock"), ship, step("unlock")));
export const notHeld = around(ship);
