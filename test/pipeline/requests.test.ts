import { get } from "node:http";
import { setTimeout } from "node:timers/promises";
import { eachPar, limit, stage } from "stepline";
import { test } from "vitest";
import { strictApi } from "../lambdas/sharing/api.ts";

const RATE = { calls: 4, perMs: 400 };
const clients = {
  fetch: async (url: string) => (await fetch(url)).text(),
  http: (url: string) => new Promise((resolve) => get(url, (response) => response.resume().on("end", resolve))),
};

test.concurrent.for([
  ["fetch", "a pause"],
  ["http", "a pause"],
  ["fetch", "another request"],
])("a strict server refuses nothing from %s after %s", async ([client, work], { expect, onTestFinished }) => {
  const [api, other] = await Promise.all([strictApi(RATE), strictApi({})]);
  onTestFinished(api.close);
  onTestFinished(other.close);
  const call = async (n: number) => {
    // A round of slow preparations, and then one of quick ones.
    const ms = Math.floor(n / RATE.calls) % 2 ? 250 : 0;
    await (work === "a pause" ? setTimeout(ms) : clients[client](`${other.url}/${ms}`));
    await clients[client](`${api.url}/50`);
  };
  const limits = [limit(`${client}-${work.length}`, RATE)];
  await eachPar(8, stage("call", call, { limits })).run(Array.from({ length: 16 }, (_, n) => n));
  expect(api.traffic).toMatchObject({ refused: 0, arrivals: { length: 16 } });
});
