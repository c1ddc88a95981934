import Papa from "papaparse";
import { z } from "zod";
import { BadFile, jsonOf } from "../text.ts";

/** The wanted cells of one row, as trimmed text, and the row's number in its file. */
export type Row<Column extends string> = Record<Column, string> & { row: number };

const Records = z.array(z.record(z.string(), z.unknown()));

const columnName = (heading: string): string => heading.trim().toLowerCase();

function csvRows<Column extends string>(text: string, file: string, columns: readonly Column[]): Row<Column>[] {
  // Blank lines would mislead the guess, but the real parse keeps them so that row numbers match a spreadsheet's.
  const { delimiter } = Papa.parse(text, { preview: 1, skipEmptyLines: "greedy" }).meta;
  const { data, errors } = Papa.parse<string[]>(text, { delimiter });
  const [error] = errors;
  if (error) throw new BadFile(`${file}, row ${(error.row ?? 0) + 1}: ${error.message}.`);

  const start = data.findIndex((cells) => columns.every((column) => cells.map(columnName).includes(column)));
  const header = data[start]?.map(columnName);
  if (!header) {
    const first = JSON.stringify(text.trimStart().slice(0, 60));
    throw new BadFile(`${file} has no header row with the columns ${columns.join(", ")}. It starts with ${first}.`);
  }
  const repeated = columns.find((column) => header.indexOf(column) !== header.lastIndexOf(column));
  if (repeated) throw new BadFile(`${file} has two columns named "${repeated}". Rename one.`);

  return data.flatMap((cells, index) => {
    if (index <= start || cells.every((cell) => !cell.trim())) return [];
    if (cells.slice(header.length).some((cell) => cell.trim())) {
      throw new BadFile(
        `${file}, row ${index + 1} has more cells than the header. Quote cells that hold "${delimiter}".`,
      );
    }
    return [rowOf(index + 1, columns, (column) => cells[header.indexOf(column)])];
  });
}

function jsonRows<Column extends string>(text: string, file: string, columns: readonly Column[]): Row<Column>[] {
  const { data } = Records.safeParse(jsonOf(text, file));
  if (!data) throw new BadFile(`${file} must hold a list of objects with the fields ${columns.join(", ")}.`);
  return data.map((record, index) => {
    const cells = new Map(Object.entries(record).map(([key, value]) => [columnName(key), value]));
    return rowOf(index + 1, columns, (column) => cells.get(column));
  });
}

function rowOf<Column extends string>(
  row: number,
  columns: readonly Column[],
  cell: (column: Column) => unknown,
): Row<Column> {
  const cells = columns.map((column) => [column, String(cell(column) ?? "").trim()]);
  return { row, ...Object.fromEntries(cells) };
}

/** The given columns of a .json file or a CSV file, whatever its separator, header case and lines above the header. */
export function rowsOf<Column extends string>(text: string, file: string, columns: readonly Column[]): Row<Column>[] {
  return /\.json$/i.test(file) ? jsonRows(text, file, columns) : csvRows(text.replace(/\r\n?/g, "\n"), file, columns);
}
