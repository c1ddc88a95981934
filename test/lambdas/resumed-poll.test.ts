import { expect, test } from "vitest";
import { deployed } from "../client/harness.ts";
import { polling, pollingEach } from "../client/show/jobs.ts";

const MINUTE = 60_000;
const POLLS = [
  ["alone", polling, "a"],
  ["in a list", pollingEach, ["a"]],
] as const;

test.each(POLLS)(
  "a poll that timed out waits only for the rest of its pause, and has a whole timeout: %s",
  async (_, job, input) => {
    const client = await deployed(job);
    const minutes: number[] = [];
    const start = client.clock.now();
    client.replace("ship", () => minutes.push(Math.round((client.clock.now() - start) / (10 * MINUTE)) * 10));
    expect((await client.run(input, { runId: "r" })).error?.name).toBe("PollTimeout");
    for (const idle of [20, 100]) {
      await client.clock.advance(idle * MINUTE);
      expect((await client.resume("r")).error?.name).toBe("PollTimeout");
    }
    expect(minutes).toEqual([0, 60, 120, 180, 280, 340]);
  },
);
