import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { onExit } from "signal-exit";

/** A LocalStack that was launched, and may not be ready yet. */
export interface Server {
  isRunning(): boolean;
  /** The end of what it has printed. */
  log(): string;
  /** Ends it, with every process that it started. */
  stop(): Promise<void>;
}

const logLength = 20_000;

/** The settings that host mode and Docker share. */
export function serverSettings(port: number): Record<string, string> {
  return {
    LOCALSTACK_HOST: `localhost:${port}`,
    DISABLE_EVENTS: "1",
    SKIP_SSL_CERT_DOWNLOAD: "1",
    AWS_EC2_METADATA_DISABLED: "true",
    // Idle functions give their memory back.
    LAMBDA_KEEPALIVE_MS: "60000",
  };
}

/** Starts a server in a process group of its own. `stop` sends the group `killSignal`. */
export async function launch(file: string, args: readonly string[], options: SpawnOptions = {}): Promise<Server> {
  const child = spawn(file, args, { ...options, detached: true, stdio: "pipe" });
  await once(child, "spawn");
  const exited = once(child, "exit");
  let log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      log = (log + text).slice(-logLength);
      if (process.env.LOCALSTACK_VERBOSE) process.stderr.write(text);
    });
  }
  const signalGroup = (): void => {
    try {
      process.kill(-(child.pid as number), options.killSignal);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
    }
  };
  // On Ctrl-C, vitest exits without running its teardown.
  const cancelOnExit = onExit(signalGroup);
  return {
    isRunning: () => child.exitCode === null && child.signalCode === null,
    log: () => log,
    async stop() {
      cancelOnExit();
      signalGroup();
      await exited;
    },
  };
}
