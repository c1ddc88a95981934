import { testJob } from "stepline/testing";
import { expect, test } from "vitest";
import { lookalikes, reading } from "./error-jobs.ts";

test("once an error has left its Lambda, it keeps its cause, and `on` tells its class from a namesake", async () => {
  await using job = await testJob(lookalikes);
  const cause = { name: "Error", message: "no answer", code: "ETIMEDOUT" };
  for (const [kind, calls] of Object.entries({ ours: 3, theirs: 1 })) {
    expect((await job.run(kind, { runId: kind })).output).toEqual([cause, cause, cause]);
    const callsOf = (name) => job.calls(name).filter(({ runId }) => runId === kind).length;
    expect(["alone", "sent", "listed"].map(callsOf)).toEqual([calls, calls, calls]);
  }
  expect(job.logs.find(({ event }) => event === "failed").error).toEqual({ name: "Error", message: "late", cause });
  expect(JSON.stringify(job.logs)).not.toContain("secret");
});

test("a file that is missing from the working folder suggests `files`, and one that is missing elsewhere does not", async () => {
  await using job = await testJob(reading);
  expect((await job.run("mail/hi.html")).error?.message).toMatch(/^ENOENT.*{ files: \["mail\/hi.html"\] }$/);
  expect((await job.run("/no/such/hi.html")).error?.message).toMatch(/^ENOENT.*hi.html'$/);
});
