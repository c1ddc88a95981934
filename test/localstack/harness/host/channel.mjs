import { Socket } from "node:net";
import { createInterface } from "node:readline";

/** Answers each line of JSON from plugin/node.py with what `answer` returns, until the plugin hangs up. */
export async function serve(answer) {
  const channel = new Socket({ fd: Number(process.argv[2]) });
  for await (const line of createInterface({ input: channel })) {
    channel.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
  }
  process.exit();
}
