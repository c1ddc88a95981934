import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

// Like Lambda's runtime, it listens before the handler is made, and logs all that it can see of the error.
const LAMBDA = `
import { inspect } from "node:util";
import { createHandler } from "./lambdas/handler.ts";
import { HttpError, orders } from "./test/local/testing/jobs.ts";
for (const event of ["unhandledRejection", "uncaughtException"]) {
  process.on(event, (reason) => console.log(event, JSON.stringify({ reason }), inspect(reason, { depth: null })));
}
const listeners = () => ["uncaughtExceptionMonitor", "unhandledRejection"].map((event) => process.listenerCount(event));
createHandler(orders);
const once = listeners();
createHandler(orders);
console.log("added", listeners().map((count, index) => count - once[index]).join());
console.warn("printed", { results: [new Error("outer", { cause: new HttpError() })] });
console.warn("inspected", inspect(new HttpError()).includes("secret"));
Promise.reject(new HttpError());
setImmediate(() => { throw new Error("wrapped", { cause: new HttpError() }); });`;

const flags = ["--import", "tsx", "--input-type=module", "--eval", LAMBDA];
const { stdout, stderr } = spawnSync(process.execPath, flags, {
  cwd: `${import.meta.dirname}/../..`,
  encoding: "utf8",
});

test("the console prints an error with its cause and none of its other fields, and inspect is as it was", () => {
  expect(stderr).toMatch(/printed.*Error: outer.*caused by HttpError: Status 401.*inspected true/s);
  expect(stderr).not.toContain("secret");
});

test("Lambda's own log of an error that nobody caught has none of its other fields", () => {
  expect(stdout).toMatch(/unhandledRejection.*Status 401.*uncaughtException.*wrapped.*Status 401/s);
  expect(stdout).not.toContain("secret");
});

test("a second handler in the process adds no listeners", () => {
  expect(stdout).toContain("added 0,0");
});
