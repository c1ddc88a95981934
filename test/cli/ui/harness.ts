import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { type IncomingMessage, type RequestOptions, request } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BIN, Folder, PACKAGE } from "../harness.ts";

/** A user's folder with the page's jobs in it. */
export function folderOfJobs() {
  const folder = new Folder({ "jobs.ts": readFileSync(new URL("jobs.ts", import.meta.url)) });
  mkdirSync(join(folder.path, "node_modules"));
  symlinkSync(join(PACKAGE, "node_modules/zod"), join(folder.path, "node_modules/zod"), "junction");
  return folder;
}

/** Starts `stepline ui`, with ways to ask it as a browser would, or would not. */
export async function serveIn(folder: Folder, args: string[], variables: Record<string, string | undefined> = {}) {
  const child = startWith(folder, variables, "ui", ...args);
  const [url] = await child.says(/^http\S+/, "stdout");

  async function ask(path: string, options: RequestOptions = {}, body = "") {
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(new URL(path, url), options, resolve).on("error", reject).end(body);
    });
    const html = await text(response);
    const words = html.replace(/<[^>]*>/g, " ").replace(/\s+/g, " ");
    return { status: response.statusCode, headers: response.headers, html, words };
  }
  const post = (
    path: string,
    fields: Record<string, string> | string[][],
    headers: object = { origin: new URL(url).origin },
  ) => ask(path, { method: "POST", headers: { ...headers } }, String(new URLSearchParams(fields)));
  const words = async (path: string) => (await ask(path)).words;
  return { child, url, ask, post, words };
}

/** Starts a command with more environment variables. */
export function startWith(folder: Folder, variables: Record<string, string | undefined>, ...args: string[]) {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return folder.spawn(["env", ...assignments, process.execPath, BIN, ...args]);
}
