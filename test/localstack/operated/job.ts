import { type Context, each, job, stage } from "stepline";

const read = stage("read", (amounts: unknown[]) => amounts.map((amount) => ({ note: "x".repeat(300), amount })));

const parse = stage("parse", ({ amount }: { amount: unknown }, { config, attempt }: Context<{ scale: number }>) => {
  console.log("parsing", amount);
  // The second call stands for one that is made after a fix.
  if (typeof amount === "string" && attempt === 1) throw new RangeError(`Unknown currency "${amount}"`);
  return (Number(amount) || 0) * config.scale;
});

export default job("operated", read.pipe(each(parse)));
