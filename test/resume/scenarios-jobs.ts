// Jobs before and after an edit. They all have one name, so that any of them can resume the runs of another.
import { all, allPar, type Context, callback, constant, eachPar, job, pass, sequence, stage } from "stepline";

const named = (pipeline) => job("shop", pipeline);
const step = (name: string) => stage(name, (n: number) => n + 1);
const [a, b, c, inserted] = [step("a"), step("b"), step("c"), step("inserted")];
const last = stage("last", (value: unknown) => value);

export const chain = named(a.pipe(b, c));
export const lengthened = named(a.pipe(b, inserted, c));

const bill = stage("bill", (customer: string) => customer);
export const billing = named(eachPar(4, bill));
export const filtered = named(
  pass<string[]>()
    .map((customers) => customers.filter((customer) => customer !== "poison"))
    .pipe(eachPar(4, bill)),
);

const total = stage("total", (_: unknown, { config }: Context<{ region: string }>) => `total of ${config.region}`);
const [eu, us] = [total.provide({ region: "EU" }), total.provide({ region: "US" })];
export const regions = named(all({ eu, us }).pipe(last));
export const swapped = named(all({ us, eu }).pipe(last));

const [truncate, load, check] = [step("truncate"), step("load"), step("check")];
export const loading = named(sequence(load, check));
export const truncating = named(sequence(truncate, load, check));

const notify = (_: number, { log }: Context) => log.info("notify");
const debug = (_: number, { log }: Context) => log.info("debug");
export const tapped = named(a.tap(notify).pipe(b));
export const tappedTwice = named(a.tap(debug).tap(notify).pipe(b));

const parse = stage("parse", (text: string) => {
  if (Number.isNaN(Number(text))) throw new TypeError(`${text} is not a number`);
  return Number(text);
});
const parsed = parse.orElse(constant(0)).pipe(last);
export const parsing = named(parsed);
export const cleaned = named(
  pass<string>()
    .map((text) => text.replace(",", "."))
    .pipe(parsed),
);

class Receipt {
  readonly cents: number;

  constructor(cents: number) {
    this.cents = cents;
  }
}
const codec = { encode: ({ cents }: Receipt) => cents, decode: (cents: number) => new Receipt(cents) };
const pay = (cents: number) => new Receipt(cents);
const file = stage("file", (receipt: Receipt) => receipt instanceof Receipt && receipt.cents);
export const charging = named(stage("charge", pay, { codec }).pipe(file));
export const renamed = named(stage("chargeCard", pay, { codec }).pipe(file));
export const declared = named(stage("chargeCard", pay, { codec, renamedFrom: "charge" }).pipe(file));

const fail = () => {
  throw new Error("refunded");
};
export const refunding = named(a.pipe(step("ship").orElse(step("refund").map(fail))));

export const racing = named(allPar(load, step("flaky")));

const approve = callback<number, string>("approve", () => {}, { timeoutMs: 86_400_000 });
export const asking = named(a.pipe(approve));

const schedule = { cron: "0 6 * * *", since: "2026-03-01" };
const day = constant(1);
export const nightly = job("shop", day.pipe(sequence(load, check)), { schedule });
export const nightlyTruncating = job("shop", day.pipe(sequence(truncate, load, check)), { schedule });

const announce =
  (text: string) =>
  (_: unknown, { log }: Context) =>
    log.info(`announced ${text}`);
const byRegion = (...names: string[]) => {
  const branches = names.map((region) => pass().tap(announce(region)).pipe(total.provide({ region })));
  return named(all(...branches).pipe(last));
};
export const twoBranches = byRegion("EU", "US");
export const threeBranches = byRegion("AP", "US", "EU");

const byKey = (...names: string[]) => {
  const branches = names.map((region) => [region, total.provide({ region }).tap(announce(region))]);
  return named(all(Object.fromEntries(branches)).pipe(last));
};
export const withUk = byKey("EU", "UK");
export const withAp = byKey("AP", "EU");

const unreachable =
  (text: string) =>
  (_: unknown, { log }: Context) => {
    if (text === "chat") throw new Error("unreachable");
    log.info(`announced ${text}`);
  };
export const mailAndChat = named(a.tap(unreachable("mail")).tap(unreachable("chat")));
export const chatOnly = named(a.tap(unreachable("chat")));

export const otherInput = named(constant(2).pipe(sequence(load, check)));
export const loadRenamed = named(constant(1).pipe(sequence(step("fill"), check)));

export const smsAndMail = named(a.tap(unreachable("sms")).tap(unreachable("mail")).pipe(b));
export const mailOnly = named(a.tap(unreachable("mail")).pipe(b));
