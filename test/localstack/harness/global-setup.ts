import { joinLocalStack, startLocalStack } from "./start.ts";

/** Gives the whole test run one bootstrapped LocalStack, and returns its clean-up. */
export default async function setup(): Promise<() => Promise<void>> {
  const given = process.env.LOCALSTACK_ENDPOINT;
  const { url, stop } = await (given ? joinLocalStack(given) : startLocalStack());
  process.env.LOCALSTACK_ENDPOINT = url;
  return stop;
}
