import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { testJob } from "stepline/testing";
import { afterAll, describe, expect, test } from "vitest";
import flightsJob from "../../examples/flights/job.ts";
import { scratchFolder } from "./scratch.ts";

const folder = await scratchFolder();
const deployed = await testJob(flightsJob, { config: { reports: folder } });
afterAll(() => deployed.close());

async function saved(name: string, content: string | Uint8Array) {
  await writeFile(join(folder, name), content);
  return join(folder, name);
}

test("the report on the sample agrees with a count made without the job's code", async () => {
  const file = new URL("../../node_modules/vega-datasets/data/flights-20k.json", import.meta.url);
  const flights: { origin: string; delay: number }[] = JSON.parse(await readFile(file, "utf8"));
  const tally = new Map<string, { n: number; late: number; total: number; worst: number }>();
  for (const { origin, delay } of flights) {
    const { n, late, total, worst } = tally.get(origin) ?? { n: 0, late: 0, total: 0, worst: -Infinity };
    tally.set(origin, {
      n: n + 1,
      late: late + Number(delay >= 15),
      total: total + delay,
      worst: Math.max(worst, delay),
    });
  }
  const expected = [...tally]
    .sort(([, a], [, b]) => b.n - a.n)
    .slice(0, 10)
    .map(([iata, { n, late, total, worst }]) => [
      iata,
      n,
      expect.closeTo(100 - (100 * late) / n, 1),
      expect.closeTo(total / n, 1),
      worst,
    ]);
  const onTime = (100 * flights.filter(({ delay }) => delay < 15).length) / flights.length;

  const { output = "", error } = await deployed.run(undefined, { runId: "sample" });

  expect(error).toBeUndefined();
  const lines = output.split("\n");
  expect(lines[0]).toBe("Flight delays, 2001-01-01 to 2001-03-31");
  expect(lines[1]).toContain(`20,000 flights from ${tally.size} airports, ${onTime.toFixed(1)}% on time`);
  const figures = (line: string) =>
    line
      .split(/ +/)
      .slice(-4)
      .map((cell) => Number(cell.replace(/[,%]/g, "")));
  expect(lines.slice(4, 14).map((line) => [line.slice(0, 3), ...figures(line)])).toEqual(expected);
  expect(await readFile(join(folder, "sample.txt"), "utf8")).toBe(`${output}\n`);
});

const FLIGHTS = "date,delay,origin\n2001-01-02,10,ZRH\n2001-01-13,-5,ZRH\n2001-02-03,40,GVA\n";
const airports = await saved("airports.csv", 'iata,name\nZRH,"Zürich, Kloten"\nGVA,Genève\n');
const REPORT = `Flight delays, 2001-01-02 to 2001-02-03
3 flights from 2 airports, 66.7% on time (under 15 minutes late)

Busiest airports (delays in minutes)        Flights  On time     Mean    Worst
ZRH  Zürich, Kloten                               2   100.0%      2.5       10
GVA  Genève                                       1     0.0%     40.0       40

Every row was used.`;

const runOn = async (
  content: string | Uint8Array,
  { name = "flights.csv", dateFormat = undefined as string | undefined } = {},
) => deployed.run({ flights: await saved(name, content), airports, dateFormat });
const dated = (spelling: string) => FLIGHTS.replace(/(\d{4})-(\d\d)-(\d\d)/g, spelling);

describe("a user's own files", () => {
  test.each([
    ["plain", FLIGHTS],
    ["a BOM and CRLF", `\ufeff${FLIGHTS.replaceAll("\n", "\r\n")}`],
    ["UTF-16 and tabs", Buffer.from(`\ufeff${FLIGHTS.replaceAll(",", "\t")}`, "utf16le")],
    [
      "a title, semicolons and empty rows",
      `Delays, winter\n\n${FLIGHTS.replaceAll(",", ";").replace("\n", "\n;;\n")}\n`,
    ],
    ["mixed line ends", FLIGHTS.replace("\n", "\r\n")],
    ["other spellings of numbers", FLIGHTS.replace("10", "1.0E+01").replace("-5", '"−5,00"')],
    ["another header case", FLIGHTS.replace("date,delay,origin", "Date, DELAY ,Origin")],
    ["times of day", dated("$1/$2/$3 6:05 PM")],
    ["month names", dated("$3-$2-$1").replaceAll("-01-", " Jan ").replaceAll("-02-", " Feb ")],
  ])("CSV reads the same with %s", async (_, content) => {
    expect(await runOn(content)).toMatchObject({ output: REPORT });
  });

  test("JSON reads the same", async () => {
    const rows = FLIGHTS.trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(","));
    const json = JSON.stringify(rows.map(([date, delay, origin]) => ({ date, delay: Number(delay), origin })));
    expect(await runOn(json, { name: "flights.json" })).toMatchObject({ output: REPORT });
  });

  test("a date that could be read two ways needs dateFormat", async () => {
    const { error } = await runOn(dated("$3/$2/$1"));
    expect(error?.message).toMatch(/row 2: cannot read the date "02\/01\/2001".*dateFormat/);
    expect(await runOn(dated("$3/$2/$1"), { dateFormat: "d/M/yyyy" })).toMatchObject({ output: REPORT });
  });

  test.each([
    [FLIGHTS.replace("origin", "from"), "no header row with the columns date, delay, origin"],
    [FLIGHTS.replace("origin", "origin,Delay"), 'two columns named "delay"'],
    [FLIGHTS.replace("10", "1,000"), "row 2 has more cells than the header"],
    [FLIGHTS.replace("-5", '"-5'), "row 3: Quoted field unterminated"],
    [Buffer.from(`Zürich\n${FLIGHTS}`, "latin1"), "Save it as UTF-8"],
    ["date,delay,origin\n", "no flights"],
  ])("a bad file is refused with the cause: %#", async (content, cause) => {
    expect((await runOn(content)).error).toMatchObject({ name: "BadFile", message: expect.stringContaining(cause) });
  });

  test("5% of bad rows are listed in the report, and more fail the run", async () => {
    const withGoodRows = (n: number) => `date,delay,origin\n2001-01-02,10,XXX\n${"2001-01-02,10,ZRH\n".repeat(n)}`;
    expect((await runOn(withGoodRows(19))).output).toContain(
      '1 of 20 rows could not be used.\n  row 2: the origin "XXX"',
    );
    expect((await runOn(withGoodRows(18))).error).toMatchObject({ stage: "refuse" });
  });
});

test("writing the report is retried", async () => {
  deployed.inject("writeReport", new Error("busy"), { times: 2 });
  expect(await runOn(FLIGHTS)).toMatchObject({ output: REPORT });
  expect(deployed.calls("writeReport").at(-1)?.attempt).toBe(3);
});
