import { allPar, type Context, eachPar, job, pass, stage } from "stepline";
import { z } from "zod";
import { read, within, write } from "../files.ts";
import { BadFile, textOf } from "../text.ts";
import { describeProblems, render, summarize } from "./report.ts";
import { sampleAirports, sampleFlights } from "./sample.ts";
import { rowsOf } from "./table.ts";
import { type AirportRow, type Checked, check, type FlightRow } from "./validate.ts";

const Sources = z.strictObject({
  /** A path or s3:// URL of a .json or CSV file with date, delay and origin. @default the sample */
  flights: z.string().min(1).optional(),
  /** A path or s3:// URL of a CSV file with iata and name. @default the sample */
  airports: z.string().min(1).optional(),
  /** How the flights' dates are spelled, without the time of day, in Luxon's tokens: "d/M/yyyy". */
  dateFormat: z.string().min(1).optional(),
});
type Sources = z.infer<typeof Sources>;

/** What a stack supplies. */
export interface FlightsConfig {
  /** The folder or s3:// prefix that gets a report for each run. @default ".stepline/out/flights" */
  reports?: string;
}

const MAX_BAD_SHARE = 0.05;

const readFlights = stage.extract("readFlights", async ({ flights, dateFormat }: Sources) => {
  const text = flights ? textOf(await read(flights), flights) : await sampleFlights();
  return { rows: rowsOf(text, flights ?? "flights-20k.json", ["date", "delay", "origin"]), dateFormat };
});

const readAirports = stage.extract("readAirports", async ({ airports }: Sources) => {
  const text = airports ? textOf(await read(airports), airports) : await sampleAirports();
  return rowsOf(text, airports ?? "airports.csv", ["iata", "name"]);
});

const validate = stage.transform(
  "validate",
  ({ flights, airports }: { flights: { rows: FlightRow[]; dateFormat?: string }; airports: AirportRow[] }) =>
    check(flights.rows, airports, flights.dateFormat),
);

const refuse = stage("refuse", (checked: Checked): never => {
  if (checked.rows === 0) throw new BadFile("The flights file has no flights.");
  throw new BadFile(
    `Too many bad flights to report on (the limit is ${MAX_BAD_SHARE * 100}%): ${describeProblems(checked)}`,
  );
});

const summarizeAirport = stage.transform("summarizeAirport", summarize);

const writeReport = stage.load(
  "writeReport",
  async (report: string, { config, runId, log }: Context<FlightsConfig>) => {
    const location = within(config.reports ?? ".stepline/out/flights", `${encodeURIComponent(runId)}.txt`);
    await write(location, `${report}\n`);
    log(`Wrote ${location}`);
    return report;
  },
);

const report = allPar({
  summaries: pass<Checked>()
    .map(({ airports }) => airports)
    .pipe(eachPar(4, summarizeAirport)),
  quality: pass<Checked>().map(({ rows, days, problems }) => ({ rows, days, problems })),
})
  .map(({ summaries, quality }) => render(summaries, quality))
  .pipe(writeReport.withRetry({ maxAttempts: 4, initialDelayMs: 1000 }));

const pipeline = allPar({ flights: readFlights, airports: readAirports })
  .pipe(validate)
  .if(({ rows, problems }) => rows === 0 || problems.length / rows > MAX_BAD_SHARE)
  .do(refuse)
  .else(report);

/** Reports how punctual the busiest airports are. */
export default job("flights", pipeline, { input: Sources.default({}) });
