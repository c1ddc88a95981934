// The same work as Lambda durable functions.
import { type DurableContext, NestingType, withDurableExecution } from "@aws/durable-execution-sdk-js";

async function addSteps(context: DurableContext, length: number, input: number): Promise<number> {
  let value = input;
  for (let index = 0; index < length; index++) value = await context.step(`add${index}`, async () => value + 1);
  return value;
}

/** A chain of steps that each add 1. */
export function durableChain(length: number): ReturnType<typeof withDurableExecution> {
  return withDurableExecution((input: number, context: DurableContext) => addSteps(context, length, input));
}

/** That chain for each item, 20 at a time. Flat nesting is the quicker and cheaper kind. */
export function durableList(length: number): ReturnType<typeof withDurableExecution> {
  return withDurableExecution(async (items: number[], context: DurableContext) => {
    const results = await context.map("items", items, (child, item) => addSteps(child, length, item), {
      maxConcurrency: 20,
      nesting: NestingType.FLAT,
    });
    return results.getResults();
  });
}
