import type { Sample } from "./measure.ts";

/** One figure beside its target. */
export interface Verdict {
  readonly work: string;
  readonly ours: string;
  readonly peer: string;
  readonly result: string;
  readonly target: string;
  readonly met: boolean;
}

/** What a section of the benchmark found. */
export interface Findings {
  readonly verdicts: readonly Verdict[];
  /** Markdown. */
  readonly tables: readonly string[];
}

/** The findings of several parts as one. */
export function joined(parts: readonly Findings[]): Findings {
  return { verdicts: parts.flatMap(({ verdicts }) => verdicts), tables: parts.flatMap(({ tables }) => tables) };
}

const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 }).format;

/** A whole number, with separators. */
export const count = (value: number): string => Math.round(value).toLocaleString("en-US");
/** A time given in milliseconds. */
export const duration = (ms: number): string => (ms < 999.5 ? `${threeDigits(ms)} ms` : `${threeDigits(ms / 1000)} s`);
/** A time given in nanoseconds. */
export const nanoseconds = (ns: number): string => `${threeDigits(ns)} ns`;
/** A price. */
export const dollars = (usd: number): string => `$${threeDigits(usd)}`;
/** An amount of memory. */
export const mebibytes = (mib: number): string => `${count(mib)} MiB`;
/** A ratio. */
export const times = (ratio: number): string => `${ratio.toFixed(2)}x`;

/** A Markdown table. */
export function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n");
}

/** A table with a row for each sample. */
export function sampleTable(title: string, samples: Readonly<Record<string, Sample>>): string {
  const rows = Object.entries(samples).map(([name, { wallMs, cpuMs, peakMiB }]) => [
    name,
    duration(wallMs),
    duration(cpuMs),
    mebibytes(peakMiB),
  ]);
  return table([title, "Wall", "CPU", "Peak memory"], rows);
}

type Format = (value: number) => string;

/** Ours should be `factor` times lower than the peer's. */
export function lowerBy(factor: number, work: string, ours: number, peer: number, format: Format = duration): Verdict {
  const ratio = peer / ours;
  const target = factor === 1 ? "ahead" : `${factor}x`;
  return { work, ours: format(ours), peer: format(peer), result: times(ratio), target, met: ratio >= factor };
}

/** Ours should be at most `factor` times a baseline. */
export function within(factor: number, work: string, ours: number, base: number, format: Format = duration): Verdict {
  const ratio = ours / base;
  const result = `${times(ratio)} as much`;
  return { work, ours: format(ours), peer: format(base), result, target: `at most ${factor}x`, met: ratio <= factor };
}

/** Ours should not exceed `limit`, whatever the peer's is. */
export function atMost(limit: number, work: string, ours: number, peer: number, format: Format): Verdict {
  return { ...lowerBy(1, work, ours, peer, format), target: `at most ${format(limit)}`, met: ours <= limit };
}

/** The table of all verdicts. */
export function verdictTable(verdicts: readonly Verdict[]): string {
  return table(
    ["Work", "stepline", "Peer or baseline", "Ratio", "Target", "Met"],
    verdicts.map(({ work, ours, peer, result, target, met }) => [
      work,
      ours,
      peer,
      result,
      target,
      met ? "yes" : "**no**",
    ]),
  );
}

/** A table with a column of samples for each input, and a row for each command or call. */
export function gridTable(title: string, columns: Readonly<Record<string, Readonly<Record<string, Sample>>>>): string {
  const cell = ({ wallMs, cpuMs, peakMiB }: Sample): string => `${count(wallMs)} / ${count(cpuMs)} / ${count(peakMiB)}`;
  const names = Object.keys(Object.values(columns)[0] ?? {});
  return table(
    [`${title}: wall ms / CPU ms / peak MiB`, ...Object.keys(columns)],
    names.map((name) => [`\`${name}\``, ...Object.values(columns).map((samples) => cell(samples[name] as Sample))]),
  );
}
