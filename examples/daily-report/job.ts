import { DateTime } from "luxon";
import { type Context, job, stage } from "stepline";
import { read, within, write } from "../files.ts";

/** What a stack supplies. */
export interface DailyReportConfig {
  /** An http(s):// URL, an s3:// prefix or a folder that has a file for each day, such as `2026-03-08.csv`. */
  source: string;
  /** The folder or s3:// prefix that gets `<year>/<day>.csv`. */
  archive: string;
}
type DailyContext = Context<DailyReportConfig>;

const TIME_ZONE = "America/New_York";

async function get(location: string, signal: AbortSignal): Promise<Uint8Array> {
  if (!/^https?:/.test(location)) return read(location);
  const response = await fetch(location, { signal });
  if (!response.ok) throw new Error(`${location} answered ${response.status} ${response.statusText}.`);
  return new Uint8Array(await response.arrayBuffer());
}

const download = stage.extract("download", async (_: unknown, { config, processingDate, signal }: DailyContext) => {
  // A calendar day back from the run's own date: not 24 hours, which clock changes upset, and not from today.
  const day = DateTime.fromJSDate(processingDate, { zone: TIME_ZONE }).minus({ days: 1 }).toFormat("yyyy-MM-dd");
  return { day, bytes: await get(within(config.source, `${day}.csv`), signal) };
});

const archive = stage.load(
  "archive",
  async ({ day, bytes }: { day: string; bytes: Uint8Array }, { config }: DailyContext) => {
    // The day alone names the file, so a retry or a rerun replaces it and never adds a second.
    const location = within(config.archive, day.slice(0, 4), `${day}.csv`);
    await write(location, bytes);
    return { day, location, bytes: bytes.length };
  },
);

const pipeline = download
  .withRetry({ maxAttempts: 4, initialDelayMs: 2000, backoffFactor: 3 })
  .pipe(archive.withRetry());

/** Archives yesterday's report, at half past midnight in New York. */
export default job("daily-report", pipeline, { schedule: { cron: "30 0 * * *", timeZone: TIME_ZONE } });
