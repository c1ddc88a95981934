import { pathToFileURL } from "node:url";
import type { Job } from "stepline";

/** Does a program's work on the request in its argument, and prints the answer as its last line. */
export async function answer<Request>(work: (request: Request) => Promise<unknown>): Promise<void> {
  console.log(JSON.stringify(await work(JSON.parse(process.argv[2] as string))));
}

/** The job that a generated file exports. */
export async function importJob(file: string): Promise<Job<unknown, unknown, object>> {
  return (await import(pathToFileURL(file).href)).default;
}
