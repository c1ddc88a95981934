import { run, succeeds } from "./run.ts";
import { launch, type Server, serverSettings } from "./server.ts";

// The last release that needs no account token.
const image = "localstack/localstack:4.14.0";

/** Whether a Docker engine answers. The client alone is not enough. */
export function dockerAnswers(): Promise<boolean> {
  return succeeds("docker", ["info"], { timeout: 15_000 });
}

/** Launches LocalStack's image. This has not been tried against a real engine. */
export async function launchInDocker(port: number): Promise<Server> {
  // Pulled first, so that a slow download does not count as a slow start.
  if (!(await succeeds("docker", ["image", "inspect", image]))) await run("docker", ["pull", image]);
  // Functions are built for arm64, and run on whatever the engine has.
  const settings = { ...serverSettings(port), LAMBDA_IGNORE_ARCHITECTURE: "1" };
  const args = [
    ["run", "--rm"],
    ["--publish", `127.0.0.1:${port}:4566`],
    // LocalStack starts a container for each function.
    ["--volume", "/var/run/docker.sock:/var/run/docker.sock"],
    Object.entries(settings).flatMap(([name, value]) => ["--env", `${name}=${value}`]),
    image,
  ];
  // The client passes SIGTERM on, and LocalStack then removes the functions' containers.
  return launch("docker", args.flat(), { killSignal: "SIGTERM" });
}
