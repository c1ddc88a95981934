import { DateTime } from "luxon";
import type { Row } from "./table.ts";

/** A flight as its file spells it. */
export type FlightRow = Row<"date" | "delay" | "origin">;

/** An airport as its file spells it. */
export type AirportRow = Row<"iata" | "name">;

/** An airport, with the delay in minutes of each flight that left it. */
export interface Departures {
  iata: string;
  name: string;
  delays: number[];
}

/** The usable flights by airport, the days that they cover, and why each other row was left out. */
export interface Checked {
  rows: number;
  airports: Departures[];
  days: string[];
  problems: string[];
}

// 01/02/2001 is left out: only the input's dateFormat can say which number is the month.
const DATE_FORMATS = [
  "yyyy/M/d",
  "yyyy-M-d",
  "yyyy.M.d",
  "yyyyMMdd",
  "d MMM yyyy",
  "d MMMM yyyy",
  "d-MMM-yyyy",
  "MMM d, yyyy",
  "MMMM d, yyyy",
];
const TIME_OF_DAY = /,?[T\s]+\d{1,2}:\d\d.*$/;
// Three digits after the mark are left out too: 1.234 may be a thousand and more.
const MINUTES = /^[+−-]?\d+([.,]\d{1,2}|([.,]\d+)?e[+-]?\d\d?)?$/i;

function dayOf(date: string, formats: readonly string[]): string | undefined {
  const days = formats.map((format) => DateTime.fromFormat(date, format, { zone: "utc", locale: "en-US" }));
  return days.find((day) => day.isValid)?.toISODate() ?? undefined;
}

/** Groups flights by the airport that they left, setting aside the rows that cannot be used. */
export function check(flights: FlightRow[], airports: AirportRow[], dateFormat?: string): Checked {
  const byCode = new Map<string, Departures>(
    airports.map(({ iata, name }) => [iata.toUpperCase(), { iata: iata.toUpperCase(), name, delays: [] }]),
  );
  byCode.delete("");
  const dates = new Set(flights.map(({ date }) => date.replace(TIME_OF_DAY, "")));
  const dayByDate = new Map([...dates].map((date) => [date, dayOf(date, dateFormat ? [dateFormat] : DATE_FORMATS)]));
  const days = new Set<string>();
  const problems: string[] = [];

  for (const { row, date, delay, origin } of flights) {
    const day = dayByDate.get(date.replace(TIME_OF_DAY, ""));
    const airport = byCode.get(origin.toUpperCase());
    if (!day) {
      problems.push(
        `row ${row}: cannot read the date "${date}"; use 2001-01-31, or give a dateFormat such as d/M/yyyy`,
      );
    } else if (!MINUTES.test(delay)) {
      problems.push(`row ${row}: the delay "${delay}" is not a plain number of minutes, such as 1234 or -5`);
    } else if (!airport) {
      problems.push(`row ${row}: the origin "${origin}" is not in the airports file`);
    } else {
      days.add(day);
      airport.delays.push(Number(delay.replace(",", ".").replace("−", "-")));
    }
  }
  const used = [...byCode.values()].filter(({ delays }) => delays.length > 0);
  return { rows: flights.length, airports: used, days: [...days].sort(), problems };
}
