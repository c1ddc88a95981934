import { Command, InvalidArgumentError } from "commander";
import { environment } from "./environment.ts";
import { startLocalStack } from "./start.ts";

function parsePort(text: string): number {
  const port = Number(text);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) throw new InvalidArgumentError("Use 1 to 65535.");
  return port;
}

const program: Command = new Command("npm run localstack --")
  .description("Runs a bootstrapped LocalStack until Ctrl-C, and prints the variables that point at it.")
  .option("-p, --port <port>", "the port to listen on (default: a free one)", parsePort)
  .parse();

// Listening from the start lets an early Ctrl-C clean up too.
const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});
const localStack = await startLocalStack(program.opts().port).catch((error: Error) => program.error(error.message));

console.error("LocalStack is ready. Paste this into another shell, and press Ctrl-C here to stop.\n");
console.log("unset AWS_PROFILE AWS_SESSION_TOKEN");
for (const [name, value] of Object.entries(environment(localStack.url))) console.log(`export ${name}=${value}`);

// Only the server keeps this process alive.
process.once("beforeExit", () => program.error("LocalStack ended. Set LOCALSTACK_VERBOSE=1 to see its log."));
await interrupted;
process.removeAllListeners("beforeExit");
await localStack.stop();
