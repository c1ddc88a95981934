import { on, once } from "node:events";
import { decode } from "@jridgewell/sourcemap-codec";
import { WebSocket } from "ws";
import type { Child } from "./harness.ts";

/** A line of a source file, and what to evaluate there. */
export type Stop = readonly [file: string, line: number, ...expressions: string[]];

/**
 * Does as the docs say: sets breakpoints in the source files at the first pause after they have loaded.
 * Evaluates a stop's expressions when it is first hit.
 * Gives the values for each stop, with the first line of the error for an expression that throws.
 */
export async function evaluateAt(child: Child, ...stops: Stop[]): Promise<unknown[][]> {
  const [url] = await child.says(/ws:\/\/\S+(?=\n)/);
  const socket = new WebSocket(url);
  await once(socket, "open");
  let ids = 0;
  async function send(method: string, params = {}) {
    const id = ++ids;
    socket.send(JSON.stringify({ id, method, params }));
    for await (const [data] of on(socket, "message")) {
      const answer = JSON.parse(String(data));
      if (answer.id === id) return answer.result;
    }
  }
  const messages = on(socket, "message");
  await send("Debugger.enable");
  await send("NodeRuntime.notifyWhenWaitingForDisconnect", { enabled: true });
  await send("Runtime.runIfWaitingForDebugger");
  const values: unknown[][] = stops.map(() => []);
  const waiting = new Map<string, number>();
  let loaded: { scriptId: string; sourceMapURL: string } | undefined;
  for await (const [data] of messages) {
    const { method, params } = JSON.parse(String(data));
    if (method === "NodeRuntime.waitingForDisconnect") break;
    if (method === "Debugger.scriptParsed" && params.url.includes("/job.ts.")) loaded = params;
    if (method !== "Debugger.paused") continue;
    if (loaded) {
      const map = JSON.parse(Buffer.from(loaded.sourceMapURL.split(",")[1], "base64").toString());
      for (const [index, [file, line]] of stops.entries()) {
        const source = map.sources.findIndex((name: string) => name.endsWith(`/${file}`));
        const lineNumber = decode(map.mappings).findIndex((all) =>
          all.some(([, from, at]) => from === source && at === line - 1),
        );
        const location = { scriptId: loaded.scriptId, lineNumber };
        waiting.set((await send("Debugger.setBreakpoint", { location })).breakpointId, index);
      }
      loaded = undefined;
    } else {
      const breakpointId = params.hitBreakpoints?.[0];
      const index = waiting.get(breakpointId) ?? -1;
      waiting.delete(breakpointId);
      const [, , ...expressions] = stops[index] ?? [];
      for (const expression of expressions) {
        const { callFrameId } = params.callFrames[0];
        const { result } = await send("Debugger.evaluateOnCallFrame", { callFrameId, expression, returnByValue: true });
        values[index]?.push(result.subtype === "error" ? result.description.split("\n")[0] : result.value);
      }
    }
    await send("Debugger.resume");
  }
  socket.close();
  return values;
}
