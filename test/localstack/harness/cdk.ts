import { readFile } from "node:fs/promises";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { environment, withoutAwsSettings } from "./environment.ts";
import { run } from "./run.ts";
import { scratchFolder } from "./scratch.ts";

const root = fileURLToPath(new URL("../../..", import.meta.url));

/** A CDK app, and which of its stacks to act on. */
export interface CdkOptions {
  /** The app's TypeScript file: absolute, or relative to the repository. */
  readonly app: string;
  /** Default: every stack of the app. */
  readonly stacks?: readonly string[];
  /** More variables for the app. */
  readonly env?: Readonly<Record<string, string>>;
}

/** Output values by stack name, then by output name. */
export type StackOutputs = Record<string, Record<string, string>>;

async function inScratch<T>(work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = scratchFolder("cdk");
  try {
    return await work(scratch.path);
  } finally {
    scratch.remove();
  }
}

function cdk(args: readonly string[], scratch: string, env: Record<string, string>): Promise<void> {
  const PATH = [join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter);
  return run("cdk", [...args, "--no-notices", "--no-version-reporting", "--output", join(scratch, "cdk.out")], {
    // In the repository, bootstrapping would first synthesize the app that cdk.json names.
    cwd: args[0] === "bootstrap" ? scratch : root,
    env: { ...withoutAwsSettings(), PATH, CDK_HOME: scratch, ...env },
  });
}

function cdkOnApp(args: readonly string[], scratch: string, { app, stacks, env }: CdkOptions): Promise<void> {
  // The CDK gives --app to a shell, so the path travels in a variable.
  const variables = { ...environment(), ...env, HARNESS_APP: resolve(root, app) };
  return cdk([...args, ...(stacks ?? ["--all"]), "--app", 'tsx "$HARNESS_APP"'], scratch, variables);
}

/** Runs `cdk bootstrap` against the LocalStack at `url`. */
export function cdkBootstrap(url: string): Promise<void> {
  const env = environment(url);
  return inScratch((scratch) => cdk(["bootstrap", `aws://000000000000/${env.AWS_REGION}`], scratch, env));
}

/** Runs `cdk deploy` and returns the stacks' outputs. */
export function cdkDeploy(options: CdkOptions): Promise<StackOutputs> {
  return inScratch(async (scratch) => {
    const outputs = join(scratch, "outputs.json");
    await cdkOnApp(["deploy", "--require-approval", "never", "--outputs-file", outputs], scratch, options);
    return JSON.parse(await readFile(outputs, "utf8"));
  });
}

/** Runs `cdk destroy`. */
export function cdkDestroy(options: CdkOptions): Promise<void> {
  return inScratch((scratch) => cdkOnApp(["destroy", "--force"], scratch, options));
}
