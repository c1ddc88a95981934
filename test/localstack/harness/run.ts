import { type ExecFileOptions, execFile } from "node:child_process";
import { promisify } from "node:util";

/** Runs a program to its end. A failure's message holds all that it printed. */
export async function run(file: string, args: readonly string[], options: ExecFileOptions = {}): Promise<void> {
  try {
    await promisify(execFile)(file, args, { maxBuffer: Number.POSITIVE_INFINITY, ...options });
  } catch (error) {
    const { message, stdout = "" } = error as Error & { stdout?: string };
    throw new Error(`${message}\n${stdout}`.trim());
  }
}

/** Whether a program exists and ends well. */
export function succeeds(...command: Parameters<typeof run>): Promise<boolean> {
  return run(...command).then(
    () => true,
    () => false,
  );
}
