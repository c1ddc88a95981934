import { on, once } from "node:events";
import { decode } from "@jridgewell/sourcemap-codec";
import { WebSocket } from "ws";
import type { Child } from "./harness.ts";

/** Does as a debugger does: sets a breakpoint on a line of a source file, and evaluates an expression when it is hit. */
export async function evaluateAt(child: Child, file: string, line: number, expression: string): Promise<unknown> {
  const [url] = await child.says(/ws:\/\/\S+(?=\n)/);
  const socket = new WebSocket(url);
  await once(socket, "open");
  let ids = 0;
  const send = (method: string, params = {}) => socket.send(JSON.stringify({ id: ++ids, method, params }));
  const messages = on(socket, "message");
  send("Debugger.enable");
  send("Runtime.runIfWaitingForDebugger");
  for await (const [data] of messages) {
    const { method, params, result } = JSON.parse(String(data));
    if (method === "Debugger.scriptParsed" && params.url.includes(`/${file}.`)) {
      const map = JSON.parse(atob(params.sourceMapURL.split(",")[1]));
      const source = map.sources.findIndex((name: string) => name.endsWith(`/${file}`));
      const lineNumber = decode(map.mappings).findIndex((all) =>
        all.some(([, from, at]) => from === source && at === line - 1),
      );
      send("Debugger.setBreakpoint", { location: { scriptId: params.scriptId, lineNumber } });
    } else if (method === "Debugger.paused" && params.hitBreakpoints?.length > 0) {
      send("Debugger.evaluateOnCallFrame", {
        callFrameId: params.callFrames[0].callFrameId,
        expression,
        returnByValue: true,
      });
    } else if (method === "Debugger.paused") send("Debugger.resume");
    else if (result?.result) {
      socket.close();
      return result.result.value;
    }
  }
  return undefined;
}
