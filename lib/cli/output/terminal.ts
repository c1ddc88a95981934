// All that the command line prints goes through here: results to stdout, everything else to stderr.
import { fstatSync, writeFileSync } from "node:fs";
import picocolors from "picocolors";
import { printable } from "../../client/printable.ts";

const { stdout, stderr, env } = process;
const writeResult = stdout.write.bind(stdout);

/** The lines at the foot of a terminal that are redrawn, and that other text must go above. */
export interface Footer {
  clear(): void;
  draw(): void;
}

let footer: Footer | undefined;
let isResultLost = false;

/** Whether a stream is a terminal that understands colour and cursor movement. */
export function isTerminal(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY === true && env.TERM !== "dumb";
}

function colorsFor(stream: NodeJS.WriteStream): ReturnType<typeof picocolors.createColors> {
  return picocolors.createColors(isTerminal(stream) && !env.NO_COLOR);
}

/** Colours for stderr. */
export const paint = colorsFor(stderr);

/** Colours for stdout. */
export const paintResult = colorsFor(stdout);

export { printable };

/** Like `printable`, on one line. */
export function oneLine(text: string): string {
  return printable(text).replace(/\s*[\n\t]\s*/g, " ");
}

function aboveFooter(write: () => void): void {
  footer?.clear();
  write();
  footer?.draw();
}

/** Keeps some lines at the foot of the terminal, or with undefined, removes them. */
export function setFooter(next: Footer | undefined): void {
  footer?.clear();
  footer = next;
}

/** Prints a line on stderr. Users' text in it must have been made `printable`. */
export function note(line: string): void {
  aboveFooter(() => stderr.write(`${line}\n`));
}

/** Like `note`, for a headline in red and its details, set off from what came before. */
export function noteFailure([headline, ...details]: readonly string[]): void {
  note(["", paint.red(headline), ...details].join("\n"));
}

function loseResult({ code, message }: NodeJS.ErrnoException): void {
  // A reader such as `head` may leave early, having got what it wanted.
  if (code === "EPIPE" || isResultLost) return;
  isResultLost = true;
  note(`${paint.red("error:")} Cannot write to standard output (${message}). No stored run is affected.`);
}

/** Prints a line on stdout. Users' text in it must have been made `printable`. */
export function printResult(line: string): void {
  try {
    // Node's stream says nothing when only a part of a write fits in a file.
    if (fstatSync(stdout.fd).isFile()) writeFileSync(stdout.fd, `${line}\n`);
    else aboveFooter(() => writeResult(`${line}\n`));
  } catch (error) {
    loseResult(error as Error);
  }
}

/** Prints data on stdout: safely on a terminal, and unchanged into a file or a pipe. */
export function printData(text: string): void {
  printResult((stdout.isTTY ? printable(text) : text).replace(/\n$/, ""));
}

/** Sends what the user's module and tasks print to stderr, so that stdout holds only the result. */
export function reserveStdout(): void {
  stdout.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    note(printable(Buffer.from(chunk).toString().replace(/\n$/, "")));
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
  // An output that fails is no reason to abandon a run. Without stderr, there is nowhere to say so.
  stdout.on("error", loseResult);
  stderr.on("error", () => {});
}

/** Waits for all that was printed to be written, and says whether stdout took it. */
export async function flush(): Promise<boolean> {
  setFooter(undefined);
  if (stdout.writableLength > 0) await new Promise((done) => writeResult("", done));
  // A stream reports its error only after the callback.
  await new Promise((done) => setImmediate(done));
  await new Promise((done) => stderr.write("", done));
  return !isResultLost;
}
