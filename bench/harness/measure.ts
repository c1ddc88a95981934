import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

// Taken before the durable functions test runner can replace it with a virtual clock.
const now = performance.now.bind(performance);

/** What one piece of work took. */
export interface Sample {
  readonly wallMs: number;
  readonly cpuMs: number;
  /** The peak resident memory of the largest process. */
  readonly peakMiB: number;
}

/** Where and how a process runs. */
export interface Place {
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
}

/** The middle value, or the upper of the two in the middle. */
export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number;
}

/** The median of each figure. */
export function medianOf(samples: readonly Sample[]): Sample {
  const of = (figure: keyof Sample): number => median(samples.map((sample) => sample[figure]));
  return { wallMs: of("wallMs"), cpuMs: of("cpuMs"), peakMiB: of("peakMiB") };
}

/** Samples the contenders in turn, so that a change in the machine's load falls on all of them. */
export async function compare<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => Promise<Sample>>,
): Promise<Record<Name, Sample>> {
  const entries = Object.entries<() => Promise<Sample>>(contenders);
  const samples = entries.map((): Sample[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, take]] of entries.entries()) samples[index]?.push(await take());
  }
  return Object.fromEntries(entries.map(([name], index) => [name, medianOf(samples[index] as Sample[])])) as never;
}

/** Times work in this process, all its threads included. */
export async function timeCall(work: () => unknown): Promise<Sample> {
  const [cpuBefore, start] = [process.cpuUsage(), now()];
  await work();
  const [wallMs, { user, system }] = [now() - start, process.cpuUsage(cpuBefore)];
  return { wallMs, cpuMs: (user + system) / 1000, peakMiB: process.resourceUsage().maxRSS / 1024 };
}

/** Runs a command to its end, and gives what it printed. */
export async function output([file, ...args]: readonly string[], place: Place): Promise<string> {
  return (await promisify(execFile)(file as string, args, { ...place, maxBuffer: Number.POSITIVE_INFINITY })).stdout;
}

/** Times a whole process and the children that it waits for, with GNU time. */
export async function timeProcess(command: readonly string[], place: Place): Promise<Sample & { stdout: string }> {
  const report = join(tmpdir(), `stepline-time-${randomUUID()}`);
  try {
    const start = now();
    const stdout = await output(["time", "--format=%U %S %M", `--output=${report}`, ...command], place);
    const wallMs = now() - start;
    const [user, system, peakKiB] = (await readFile(report, "utf8")).split(" ").map(Number) as [number, number, number];
    return { wallMs, cpuMs: (user + system) * 1000, peakMiB: peakKiB / 1024, stdout };
  } finally {
    await rm(report, { force: true });
  }
}
