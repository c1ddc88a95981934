import {
  allPar,
  callback,
  each,
  eachPar,
  job,
  loop,
  paginate,
  poll,
  previous,
  runInput,
  saga,
  stage,
  waitFor,
  withResource,
} from "stepline";

const HOUR = 3_600_000;
// Few functions, since each takes a process.
const step = (name: string) => stage(name, (value: unknown) => value);
const [reserve, release, charge, refund, ship] = ["reserve", "release", "charge", "refund", "ship"].map(step);
const approve = callback<number, number>("approve", () => {}, { timeoutMs: HOUR });

export const order = job("order", saga(reserve.undo(release).pipe(charge.undo(refund), ship)));
export const table = job("table", withResource(reserve, ship, release));
export const nested = job(
  "nested",
  saga(reserve.undo(step("first")).pipe(withResource(ship, saga(charge.undo(refund).pipe(approve)), release))),
);
export const pending = job("pending", saga(charge.undo(refund).pipe(approve)));
export const pendingEach = job("pendingEach", eachPar(2, saga(charge.undo(refund).pipe(approve))));
export const orders = job("orders", eachPar(2, saga(charge.undo(refund).pipe(ship)), { tolerate: { count: 1 } }));

const counted = charge.undo(refund).map((count) => Number(count) + 1);
export const instalments = job("instalments", saga(loop(counted, { until: (count) => count >= 9 })));

const fetchPage = stage("fetch", (at: number) => ({ page: [at, -at - 1], next: at < 24 ? at + 1 : undefined }));
const price = stage("price", (item: number, _, { first }) => item + first, { needs: { first: runInput<number>() } });
export const pages = job("pages", paginate(fetchPage, eachPar(2, price, { tolerate: { count: 1 } })));

export const asking = job("asking", loop(approve, { until: (count) => count >= 3 }));
export const listening = job(
  "listening",
  loop(waitFor<number>("tick", { key: (count) => `k${count}`, timeoutMs: HOUR }), { until: (count) => count >= 2 }),
);
const paid = waitFor<number>("paid", { key: (id) => `k${id}`, timeoutMs: HOUR });
export const approvals = job("approvals", eachPar(2, saga(allPar(approve, paid, ship)), { tolerate: { count: 1 } }));

export const marked = job(
  "marked",
  previous<number>().map((last = 0) => last + 1),
);

export const excused = job(
  "excused",
  each(charge.pipe(ship), { tolerate: { count: 1 } }).onFailure(() => "handled"),
);
const shipped = poll(ship, { until: (value) => value === "done", everyMs: HOUR, timeoutMs: 1.5 * HOUR });
export const polling = job("polling", shipped);
export const pollingEach = job("pollingEach", each(shipped));
const awaited = poll(ship, { until: () => false, everyMs: HOUR, timeoutMs: 24.5 * HOUR });
export const patient = job("patient", awaited);
export const patientEach = job("patientEach", eachPar(2, awaited));
