// Makes a stepline function's handler anew, with the embedded cloud's clients and a probe around each step.
import type { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import type { Job } from "../../pipeline/job.ts";
import type { CallbackContext } from "../../pipeline/stage.ts";
import type * as Embedding from "../../store/embedding.ts";
import { ask, send } from "./channel.ts";
import { peakMb } from "./memory.ts";
import type { Init, Probe, ProbeAnswer, TableAnswer } from "./messages.ts";

/** A Lambda handler. */
export type Handler = (event: unknown, context: object) => unknown;

/** What the entry of a stepline function exports beside its handler. */
export interface JobExports {
  readonly job: Job;
  readonly runtime: typeof Embedding & { createHandler(job: Job, options: Embedding.HandlerOptions): Handler };
}

/** The invocation in flight. */
export interface Current {
  probe: Probe["mode"] | undefined;
  longestCallMs: number;
}

/** Signing and HTTP would take most of a local invocation's time. */
function askTableByMessage({ middlewareStack }: DynamoDBClient): void {
  middlewareStack.add(
    (next, { commandName = "" }) =>
      async (args) => {
        const operation = commandName.replace(/Command$/, "");
        const answer = await ask<TableAnswer>({
          kind: "table",
          operation,
          body: JSON.stringify(args.input),
          peakMb: peakMb(),
        });
        if (!answer) return next(args);
        const output = { ...JSON.parse(answer.body), $metadata: { httpStatusCode: answer.status } };
        if (answer.status < 400) return { output, response: undefined };
        throw Object.assign(new Error(output.message), { name: output.__type, $metadata: output.$metadata });
      },
    { step: "initialize", priority: "high" },
  );
}

function probing({ job, runtime }: JobExports, current: Current): Embedding.CallStep {
  const codecs = runtime.codecsOf(job);

  function encodedIfPossible(value: unknown): string | undefined {
    try {
      return runtime.encodeText(value, codecs);
    } catch {
      return undefined;
    }
  }

  const timed: Embedding.CallStep = async (site, _item, input, context, needs) => {
    const since = process.uptime();
    try {
      return await site.fn(input, context, needs);
    } finally {
      current.longestCallMs = Math.max(current.longestCallMs, (process.uptime() - since) * 1000);
    }
  };

  return async (site, item, input, context, needs) => {
    const mode = current.probe;
    if (!mode) return timed(site, item, input, context, needs);
    const { runId, attempt, idempotencyKey, processingDate, window, token } = context as CallbackContext;
    const details = {
      runId,
      attempt,
      idempotencyKey,
      processingDate: Number(processingDate),
      windowStart: window?.start.getTime(),
      token,
    };
    const call = { kind: "call", ...details, site: site.id, item } as const;
    if (mode === "spy") send(call, encodedIfPossible(input));
    const { result, failure, die } =
      mode === "stub"
        ? await ask<ProbeAnswer>({ ...call, needs: needs && encodedIfPossible(needs) }, encodedIfPossible(input))
        : ({} as ProbeAnswer);
    if (die === "before") process.exit(1);
    if (failure) throw runtime.fromFailure(failure);
    const output =
      result === undefined ? await timed(site, item, input, context, needs) : runtime.decode(result, codecs);
    if (die === "after") process.exit(1);
    return output;
  };
}

/** Only the runtime's own clients reach the embedded cloud, never the user's. */
export function embeddedHandler(
  exported: JobExports,
  { endpoint, accessKeyId, hostId, isVirtualTime }: Init,
  current: Current,
): Handler {
  const { job, runtime } = exported;
  const credentials = { accessKeyId, secretAccessKey: "local" };
  const clients = runtime.createClients({ region: "us-east-1", endpoint, credentials });
  askTableByMessage(clients.dynamodb);
  const idle = isVirtualTime ? (ms: number) => ask({ kind: "idle", ms }) : undefined;
  return runtime.createHandler(job, { clients, hostId, idle, callStep: probing(exported, current) });
}
