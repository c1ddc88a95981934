import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { builtPackage } from "./build.ts";

export const PACKAGE = builtPackage();
export const BIN = join(PACKAGE, "dist/stepline.cjs");

/** A child process, and all that it has printed so far. */
export class Child {
  stdout = "";
  stderr = "";
  readonly process: ChildProcess;
  readonly ended: Promise<{ code: number | null; stdout: string; stderr: string }>;

  constructor(cwd: string, [program, ...args]: string[], stdin: string | Buffer = "") {
    // Loading certificates would double the start of every function, and nothing here uses TLS.
    const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
    this.process = spawn(program as string, args, { cwd, env });
    this.process.stdin?.on("error", () => {}).end(stdin);
    for (const name of ["stdout", "stderr"] as const) {
      this.process[name]?.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    this.ended = once(this.process, "close").then(([code]) => ({ code, stdout: this.stdout, stderr: this.stderr }));
  }

  /** Waits for stderr to match, and gives the match. */
  async says(pattern: RegExp, stream: "stdout" | "stderr" = "stderr") {
    const source = this.process[stream] as NodeJS.ReadableStream;
    for (let hasEnded = false; ; ) {
      const match = pattern.exec(this[stream]);
      if (match) return match;
      if (hasEnded) throw new Error(`The process ended without printing ${pattern}:\n${this.stderr}`);
      hasEnded = await Promise.race([once(source, "data").then(() => false), this.ended.then(() => true)]);
    }
  }
}

/** A user's folder, in which the built command line runs. */
export class Folder {
  readonly path = realpathSync(mkdtempSync(join(tmpdir(), "stepline cli ")));
  readonly #children: Child[] = [];

  constructor(files: Record<string, string | Buffer> = {}) {
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  write(name: string, content: string | Buffer) {
    mkdirSync(dirname(join(this.path, name)), { recursive: true });
    writeFileSync(join(this.path, name), content);
  }

  has(name: string) {
    return existsSync(join(this.path, name));
  }

  read(name: string) {
    return readFileSync(join(this.path, name), "utf8");
  }

  /** The lines that stages have written with `called`. */
  calls() {
    return this.has("calls.log") ? this.read("calls.log").trimEnd().split("\n") : [];
  }

  spawn(command: string[], stdin?: string | Buffer) {
    const child = new Child(this.path, command, stdin);
    this.#children.push(child);
    return child;
  }

  start(...args: string[]) {
    return this.spawn([process.execPath, BIN, ...args]);
  }

  stepline(...args: string[]) {
    return this.start(...args).ended;
  }

  /** Runs a command that was printed for pasting. */
  paste(line: string) {
    return this.spawn(["sh", "-c", line]).ended;
  }

  /** A command that a failed test has left running would hold the state folder against the tests that follow. */
  async endCommands() {
    for (const child of this.#children) child.process.kill("SIGKILL");
    await Promise.all(this.#children.map((child) => child.ended));
  }

  async remove() {
    await this.endCommands();
    rmSync(this.path, { recursive: true, force: true });
  }
}

/** One line to start a job's file with: the imports, `called` to record a call, and `until` to wait for a file. */
export const PRELUDE = [
  'import { appendFileSync, existsSync } from "node:fs";',
  'import { setTimeout as delay } from "node:timers/promises";',
  'import { allPar, callback, eachPar, job, sleep, stage, task, waitFor } from "stepline";',
  'const called = (name: string) => appendFileSync("calls.log", name + "\\n");',
  "const until = async (file: string) => { while (!existsSync(file)) await delay(10); };",
].join(" ");
