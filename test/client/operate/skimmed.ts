import type { TestJob } from "stepline/testing";
import { expect } from "vitest";
import { watch } from "../harness.ts";

/** What `show` says with the briefs and summaries, after checking that it says the same from the pages alone. */
export async function skimmed(client: TestJob, runId: string) {
  const requests = watch(client);
  const brief = await client.show(runId);
  let pages = 0;
  const pagesIn = (body: string) => body.split('"page":{').length - 1;
  client.intercept.request = async ({ operation }, proceed) => {
    const response = await proceed();
    if (operation !== "Query") return response;
    pages += pagesIn(String(response.body));
    return { ...response, body: String(response.body).replace(/"(brief|from)":\{/g, '"no $1":{') };
  };
  const whole = await client.show(runId);
  client.intercept.request = undefined;
  const counts = ({ steps }: typeof whole) =>
    steps.map(({ durationMs: _, timeline, ...step }) => ({
      ...step,
      calls: timeline.map(({ startedAt: _, ms: __, ...span }) => span),
    }));
  expect(counts(brief)).toEqual(counts(whole));
  const read = requests.map(({ response }) => response).join("");
  return { steps: brief.steps, bytes: read.length, pages, pagesRead: pagesIn(read) };
}
