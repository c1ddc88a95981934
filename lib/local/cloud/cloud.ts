import { join } from "node:path";
import { type Counts, priceUsage, type Usage, zeroCounts } from "../../client/prices.ts";
import { CloudClock } from "../clock.ts";
import { keepNewest } from "../old-bundles.ts";
import { type BlobRequest, Blobs } from "./blobs.ts";
import { DiskGuard } from "./disk.ts";
import { type Call, credentialsOf, Endpoint } from "./endpoint.ts";
import { putEvents } from "./events.ts";
import { Executions } from "./executions.ts";
import { unknownOperation } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { FunctionFolders } from "./function-folders.ts";
import { Functions } from "./functions.ts";
import { Logs } from "./logs.ts";
import { Reaper } from "./reaper.ts";
import { Rules } from "./rules.ts";
import type { Sandbox } from "./sandbox.ts";
import type { StateFolder } from "./state-folder.ts";
import { StepFunctions } from "./step-functions.ts";
import { Tables } from "./tables.ts";
import type { AwsResponse, CloudOptions, EmbeddedCloud } from "./types.ts";
import { errorResponse, jsonResponse } from "./wire.ts";

const MAX_CODE_CACHE_FILES = 64;

function pruneCodeCache(codeCacheDir: string): void {
  try {
    keepNewest(codeCacheDir, MAX_CODE_CACHE_FILES);
  } catch {
    // Another cloud is changing it, and will prune it in its turn.
  }
}

/** Puts the services together on a folder that this process holds. Closing the cloud releases the folder. */
export async function openCloud(folder: StateFolder, options: CloudOptions): Promise<EmbeddedCloud> {
  const tables = await Tables.open(folder.isTemporary ? undefined : join(folder.path, "tables"));
  const blobs = new Blobs(join(folder.path, "blobs"));
  const disk = new DiskGuard();
  const clock = new CloudClock(options);
  const server = new Endpoint();
  const address = { endpoint: await server.listen(), accessKeyId: server.secret };
  const codeCacheDir = options.codeCacheDir ?? join(folder.path, "code-cache");
  const folders = new FunctionFolders();
  const reaper = new Reaper(folders.root);
  const logs = new Logs(join(folder.path, "logs"));
  const onLog: CloudOptions["onLog"] = (functionName, line) => {
    logs.append(clock.now(), line);
    options.onLog?.(functionName, line);
  };
  const { onReport } = options;
  const fleet = new Fleet({ ...address, clock, reaper, codeCacheDir, onLog, onReport, askTable });
  const functions = new Functions(fleet, clock, options, folders);
  const executions = new Executions(folder.executions, functions, clock, options);
  const rules = new Rules(clock);
  executions.onEnded = (execution) => rules.ended(execution);
  const stepFunctions = new StepFunctions(executions, clock);
  const usage = async (executionArn: string): Promise<Usage> => priceUsage(executions.get(executionArn).counts);

  async function route({ service, operation, body }: Call, counts: Counts): Promise<AwsResponse> {
    if (service === "dynamodb")
      return jsonResponse(await disk.serve(operation, () => tables.handle(operation, body, counts)));
    if (service === "s3") return disk.serve(operation, () => blobs.handle(operation, body as BlobRequest, counts));
    if (service === "states") return jsonResponse(await stepFunctions.handle(operation, body));
    if (service === "events" && operation === "PutEvents")
      return jsonResponse(putEvents(body, counts, options.onEvent));
    if (service === "logs" && operation === "FilterLogEvents") return jsonResponse(await logs.filter(body));
    if (service === "stepline" && operation === "GetUsage") return jsonResponse(await usage(String(body.executionArn)));
    if (service === "stepline" && operation === "Want" && options.onWanted) {
      options.onWanted();
      return jsonResponse({});
    }
    return unknownOperation(service, operation);
  }

  function handle(call: Call): Promise<AwsResponse> {
    const { service, operation, body } = call;
    const caller = fleet.callerOf(call.accessKeyId);
    const counts = caller?.request?.counts ?? zeroCounts();
    const answer = async (): Promise<AwsResponse> => {
      const response = await route(call, counts).catch((error) => errorResponse(service, error));
      if (caller && operation === "GetObject") caller.bytesRead += response.body.length;
      return response;
    };
    // A synchronous start lasts as long as its execution, whose waits virtual time must still skip.
    const proceed = operation === "StartSyncExecution" ? answer : (): Promise<AwsResponse> => clock.during(answer);
    const killCaller = async (): Promise<void> => caller?.end();
    return (
      options.intercept?.request?.(
        { service, operation, body, functionName: caller?.bundle.name, killCaller },
        proceed,
      ) ?? proceed()
    );
  }

  async function askTable({ accessKeyId }: Sandbox, operation: string, body: string): Promise<AwsResponse | undefined> {
    // A hook's faults are for the SDK to meet, with its own retries.
    if (options.intercept?.request) return undefined;
    const answer = handle({ service: "dynamodb", operation, body: JSON.parse(body), accessKeyId });
    server.stayOpenFor(answer);
    return answer;
  }

  async function close(): Promise<void> {
    try {
      await folder.unpublish();
      await rules.close();
      await executions.interrupt();
      await fleet.close();
      logs.close();
      // Shipped packages take long to remove. A test's cloud must leave nothing, but a command need not wait.
      if (folder.isTemporary || !reaper.leave()) folders.remove();
      await server.close();
      await Promise.all([executions.flush(), tables.close()]);
      pruneCodeCache(codeCacheDir);
    } finally {
      await Promise.all([reaper.close(), folder.release()]);
    }
  }

  server.serve(handle);
  if (!folder.isTemporary) await folder.publish({ ...address, pid: process.pid });
  let closing: Promise<void> | undefined;
  return {
    endpoint: address.endpoint,
    credentials: credentialsOf(address.accessKeyId),
    clock,
    usage,
    createTable: (input) => tables.create(input),
    deployFunction: (spec) => functions.deployBundle(spec),
    deployHandler: (name, handler) => functions.deployInProcess(name, handler),
    deployMachine: (spec) => stepFunctions.deploy(spec),
    deployRules: (arn, given) => rules.set(arn, given),
    prewarm: (arns) => functions.prewarm(arns),
    invoke: (arn, payload) => functions.invoke(arn, payload, zeroCounts()),
    finished: (arn) => executions.finished(arn),
    drain: () => functions.drain(),
    close(): Promise<void> {
      closing ??= close();
      return closing;
    },
  };
}
