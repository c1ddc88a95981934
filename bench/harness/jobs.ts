// The source of the jobs that are measured. Each is valid as TypeScript and as JavaScript.

/** The whole numbers from 0 up to, but not including, `length`. */
export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}

/** A module that defines some stages, and exports a job of `pipeline`. */
export function jobSource(stages: Readonly<Record<string, string>>, pipeline: string, options = "{}"): string {
  return [
    'import { all, callback, eachPar, ifConfig, job, loop, paginate, pass, saga, stage } from "stepline";',
    ...Object.entries(stages).map(([name, body]) => `const ${name} = stage("${name}", ${body});`),
    `export default job("bench", ${pipeline}, ${options});\n`,
  ].join("\n");
}

/** Stages that each add 1, but for the first, which adds `first`. */
export function adders(length: number, first = 1): Record<string, string> {
  return Object.fromEntries(range(length).map((index) => [`add${index}`, `async (n) => n + ${index ? 1 : first}`]));
}

/** The expression that pipes stages together. */
export function piped(stages: Readonly<Record<string, string>>): string {
  return Object.keys(stages).reduce((chain, name) => `${chain}.pipe(${name})`);
}

/** A job that is a chain of `adders`. */
export function chainJob(length: number, first = 1): string {
  const stages = adders(length, first);
  return jobSource(stages, piped(stages));
}

/** A job that takes each item of its input through a chain of `adders`, 20 at a time. */
export function listJob(length: number, suffix = ""): string {
  const stages = adders(length);
  return jobSource(stages, `eachPar(20, ${piped(stages)}${suffix})`);
}

/** A CDK app that deploys the job in a file beside it, as the stack "Bench". */
export function appSource(jobFile: string): string {
  return `import { App, Stack } from "aws-cdk-lib";
import { JobMachine } from "stepline/cdk";
import job from "./${jobFile}";
new JobMachine(new Stack(new App(), "Bench"), "Job", { job });\n`;
}
