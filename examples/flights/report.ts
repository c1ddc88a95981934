import type { Checked, Departures } from "./validate.ts";

/** How punctual one airport's flights were. Delays are in minutes. */
export interface AirportSummary {
  iata: string;
  name: string;
  flights: number;
  onTime: number;
  meanDelay: number;
  worstDelay: number;
}

/** What the report says about the data itself. */
export type Quality = Omit<Checked, "airports">;

// The Bureau of Transportation Statistics counts a flight as late from 15 minutes.
const LATE_MINUTES = 15;
const AIRPORTS_SHOWN = 10;
const PROBLEMS_SHOWN = 5;

const sum = (numbers: number[]): number => numbers.reduce((a, b) => a + b, 0);
const count = (n: number): string => n.toLocaleString("en-US");
const percent = (part: number, whole: number): string => `${((100 * part) / whole).toFixed(1)}%`;

/** Reduces an airport's delays to its figures. */
export function summarize({ iata, name, delays }: Departures): AirportSummary {
  return {
    iata,
    name,
    flights: delays.length,
    onTime: delays.filter((delay) => delay < LATE_MINUTES).length,
    meanDelay: sum(delays) / delays.length,
    worstDelay: delays.reduce((a, b) => Math.max(a, b)),
  };
}

/** How many rows were left out, and why the first few were. */
export function describeProblems({ rows, problems }: Quality): string {
  const examples = problems.slice(0, PROBLEMS_SHOWN).map((problem) => `\n  ${problem}`);
  return `${count(problems.length)} of ${count(rows)} rows could not be used.${examples.join("")}`;
}

/** The report, as text. */
export function render(summaries: AirportSummary[], quality: Quality): string {
  const flights = sum(summaries.map((airport) => airport.flights));
  const onTime = sum(summaries.map((airport) => airport.onTime));
  const busiest = summaries.toSorted((a, b) => b.flights - a.flights || a.iata.localeCompare(b.iata));
  const line = (airport: string, ...figures: string[]): string =>
    airport.slice(0, 42).padEnd(42) + figures.map((figure) => figure.padStart(9)).join("");
  return [
    `Flight delays, ${quality.days[0]} to ${quality.days.at(-1)}`,
    `${count(flights)} flights from ${count(summaries.length)} airports, ${percent(onTime, flights)} on time (under ${LATE_MINUTES} minutes late)`,
    "",
    line("Busiest airports (delays in minutes)", "Flights", "On time", "Mean", "Worst"),
    ...busiest
      .slice(0, AIRPORTS_SHOWN)
      .map((airport) =>
        line(
          `${airport.iata}  ${airport.name}`,
          count(airport.flights),
          percent(airport.onTime, airport.flights),
          airport.meanDelay.toFixed(1),
          count(airport.worstDelay),
        ),
      ),
    "",
    quality.problems.length > 0 ? describeProblems(quality) : "Every row was used.",
  ].join("\n");
}
