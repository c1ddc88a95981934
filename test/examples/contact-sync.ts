import { type TestJob, testJob } from "stepline/testing";
import { beforeAll, beforeEach, describe, expect, test } from "vitest";
import contactSync from "../../examples/contact-sync/job.ts";
import {
  CRM_TOKEN,
  type Crm,
  contactsIn,
  expectInSync,
  PAGE_SIZE,
  serveCrm,
  stagingTables,
  tooManyRequests,
} from "./services/crm.ts";
import { type Database, resetTo } from "./services/database.ts";

/** The sync's cases, which follow one another as nights do. Those that take longer run only if `thorough`. */
export function describeContactSync(database: Database, { thorough }: { thorough: boolean }) {
  describe("contact-sync", () => {
    let crm: Crm;
    let sync: TestJob;
    let nights = 0;
    const night = () => sync.run(undefined, { processingDate: new Date(Date.UTC(2026, 2, ++nights, 2)) });
    const saveMany = (count: number) => Array.from({ length: count }, (_, index) => crm.save(`c${index}`));

    beforeAll(async () => {
      await resetTo(database, "contact-sync");
      const { config, environment, ...served } = await serveCrm(database);
      sync = await testJob(contactSync, { config, environment });
      crm = Object.assign(served.crm, { now: () => sync.clock.now() });
      return () => sync.close().finally(served.close);
    });
    beforeEach(() => void Object.assign(crm, { requests: [], onRequest: () => {} }));

    test("the first run copies every page, waits as long as a 429 asks, and keeps its secrets", async () => {
      saveMany(PAGE_SIZE + 2);
      crm.onRequest = (nth) => (nth === 2 ? tooManyRequests("900") : undefined);
      const { runId, output } = await night();
      expect(output).toEqual({ highWaterMark: 6, changes: 6 });
      await expectInSync(database, crm);
      const [, refused, repeated] = crm.requests;
      expect(repeated.query).toEqual(refused.query);
      expect(repeated.at - refused.at).toBeGreaterThanOrEqual(900_000);
      const kept = JSON.stringify([sync.logs, await sync.checkpoints(runId), await sync.show(runId)]);
      for (const secret of [CRM_TOKEN, database.url]) expect(kept).not.toContain(secret);
    });

    test("a run that fails changes nothing and drops its table, and the next takes only the changes", async () => {
      const before = crm.rows();
      crm.save("c0");
      crm.delete("c1");
      crm.save("new");
      crm.onRequest = () => new Response("expired", { status: 403 });
      expect((await night()).error).toMatchObject({ name: "Rejected", stage: "fetchPage" });
      expect([await contactsIn(database), await stagingTables(database)]).toEqual([before, []]);

      crm.onRequest = () => {};
      expect((await night()).output).toEqual({ highWaterMark: 9, changes: 3 });
      expect(crm.requests.map(({ query }) => query)).toEqual([{ since: "6" }, { since: "6" }]);
      await expectInSync(database, crm);
    });

    if (!thorough) return;

    test("a night with no changes keeps the mark", async () => {
      expect((await night()).output).toEqual({ highWaterMark: crm.version, changes: 0 });
    });

    test("a table whose creation keeps dying is dropped", async () => {
      sync.inject("createStaging", "crash", { afterEffect: true, times: 5 });
      expect((await night()).error?.stage).toBe("createStaging");
      expect(await stagingTables(database)).toEqual([]);
    });

    test("runs that start together take turns, and keep to the CRM's rate", async () => {
      saveMany(12 * PAGE_SIZE);
      const first = night();
      await sync.called("fetchPage", sync.calls("fetchPage").length + 1);
      const outcomes = await Promise.all([first, night()]);
      expect(outcomes.map(({ output }) => output?.changes)).toEqual([12 * PAGE_SIZE, 0]);
      const times = crm.requests.map(({ at }) => at);
      expect(times).toHaveLength(13);
      expect(Math.min(...times.slice(10).map((at, index) => at - times[index]))).toBeGreaterThanOrEqual(60_000);
      await expectInSync(database, crm);
    });

    test("an old run that is resumed late brings back no deleted contact", async () => {
      crm.save("brief");
      const reached = new Promise<string>((resolve) =>
        sync.replace("merge", async (_, { runId }) => {
          await sync.stop(runId, { now: true });
          resolve(runId);
          throw new Error("cut short");
        }),
      );
      const [runId] = await Promise.all([reached, night()]);
      sync.restore("merge");
      crm.delete("brief");
      expect((await night()).status).toBe("SUCCEEDED");
      expect(await stagingTables(database)).toHaveLength(1);
      expect((await sync.resume(runId)).output).toEqual({ highWaterMark: crm.version - 1, changes: 1 });
      await expectInSync(database, crm);
    });
  });
}
