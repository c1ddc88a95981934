// Turns a program into a real job, and deploys its real handler and state machine with no bundle and no process.
import {
  all,
  callback,
  eachPar,
  job,
  loop,
  paginate,
  pass,
  previous,
  runInput,
  saga,
  sequence,
  sleepUntil,
  stage,
  withResource,
} from "stepline";
import { createHandler } from "../../../lambdas/handler.ts";
import { JobClient, type RunOutcome } from "../../../lib/client/index.ts";
import { zeroCounts } from "../../../lib/client/prices.ts";
import { startCloud } from "../../../lib/local/cloud/index.ts";
import { Tables } from "../../../lib/local/cloud/tables.ts";
import { LOCAL_TABLE, localConnection, localDefinition } from "../../../lib/local/deploy.ts";
import { planJob } from "../../../lib/synth/index.ts";
import type { Call } from "./edit.ts";
import { addressOf } from "./model.ts";
import * as functions from "./program.ts";
import { ATTEMPTS, type Node, needOf, PREVIOUS, type Program, walk } from "./program.ts";

const NAME = "edited";
const LAMBDA_CONTEXT = { getRemainingTimeInMillis: () => 300_000 };

/** Logs a call, and throws if it is to fail. */
type Attempt = (node: Node, where: readonly number[] | string, input: string, context) => Call;

const SOURCES = { runInput, previous };

/** Every case has this processing date, and so the same previous run. */
export const TODAY = new Date("2026-03-02");

function build(program: Program, attempt: Attempt) {
  const { stages, root } = program;
  // `callStep` stands in for these functions, since only it is told which use and item a call is for.
  const named = [];
  for (const [index, { name, renamedFrom, isCallback }] of stages.entries()) {
    const need = needOf(program, index);
    const needs = need === undefined ? undefined : { need: named[need] ?? SOURCES[need]() };
    named.push(
      isCallback
        ? callback(name, String, { renamedFrom, timeoutMs: 60_000 })
        : stage(name, String, { renamedFrom, needs }),
    );
  }

  function pipelineOf(node: Node, isInSaga = false) {
    const children = node.children.map((child) => pipelineOf(child, isInSaga || node.kind === "saga"));
    const [first, second] = children;
    switch (node.kind) {
      case "use":
        return named[node.stage];
      case "map":
        return pass().map((input: string) => functions.mapped(node, input));
      case "tap": {
        const observe = (input, context) => Object.assign(attempt(node, input, input, context), { hasFinished: true });
        // A tap is known by the words of its function, so each gets words of its own.
        const word = `${node.likeTap ?? node.id}_`;
        const [fn, args] = [`observe${word}`, `value${word}, context${word}`];
        return pass().tap(new Function(fn, `return (${args}) => ${fn}(${args})`)(observe));
      }
      case "pipe":
        return children.reduce((chain, next) => chain.pipe(next));
      case "sequence":
        return sequence(...children);
      case "all": {
        const ids = node.children.map(({ id }) => id);
        return all(Object.fromEntries(ids.map((id, index) => [`k${id}`, children[index]]))).map((outputs) =>
          functions.joined(ids.toSorted((a, b) => a - b).map((id) => outputs[`k${id}`])),
        );
      }
      case "if":
        return pass()
          .if((input: string) => functions.passes(node.salt, input))
          .do(first)
          .else(second);
      case "provide":
        return first.provide({ salt: node.salt });
      case "retry":
        return first.withRetry({
          maxAttempts: ATTEMPTS,
          initialDelayMs: 0,
          retryAfterMs: node.isPaced ? () => 0 : undefined,
        });
      case "sleepUntil":
        return sleepUntil(() => new Date(0));
      case "runInput":
      case "previous":
        return all(pass(), SOURCES[node.kind]()).map((both: string[]) => functions.joined(both));
      case "saga":
        return saga(first);
      case "undo":
        return isInSaga
          ? first.undo(
              pass()
                .map(({ input }) => input)
                .pipe(second),
            )
          : first;
      case "resource":
        return withResource(first, second, children[2]);
      case "loop": {
        const step = first.map((output: string) => functions.nextRound(node, output));
        return pass()
          .map((input: string) => functions.firstRound(node, input))
          .pipe(loop(step, { until: (next: string) => functions.isOver(node, next) }))
          .map((last: string) => functions.loopOutput(node, [last]));
      }
      case "paginate": {
        const fetch = first.map((page: string) => {
          const next = functions.nextRound(node, page);
          return { page, next: functions.isOver(node, next) ? null : next };
        });
        return pass()
          .map((input: string) => functions.firstRound(node, input))
          .pipe(paginate(fetch, second))
          .map((results: string[]) => functions.loopOutput(node, results));
      }
      case "orElse":
        return first.orElse(second);
      case "onFailure":
        return first.onFailure((_error, _context, input) => functions.recovered(input));
      case "list": {
        const key = node.hasKey ? functions.keyOf : undefined;
        const list = eachPar(node.bound, first, { key, tolerate: node.tolerate && { count: node.tolerate } });
        return pass()
          .map((input: string) => functions.itemsOf(node, input))
          .pipe(list)
          .map((outcome) => {
            const { succeeded = outcome, failed = [] } = outcome;
            return functions.listOutput(
              node,
              succeeded,
              failed.map(({ input }) => input),
            );
          });
      }
    }
  }

  return job(NAME, pipelineOf(root));
}

/** The use that each of the product's keys, such as `load#2`, stands for. */
export function usesByKey({ stages, root }: Program): Map<string, Node & { stage: number }> {
  const inSagas = walk(root).flatMap((node) => (node.kind === "saga" ? walk(node) : []));
  const leftOut = walk(root).flatMap((node) =>
    node.kind === "undo" && !inSagas.includes(node) ? node.children[1] : [],
  );
  const uses = walk(root)
    .filter((node) => node.kind === "use")
    .filter((use) => !leftOut.includes(use));
  const nth = (use) => uses.filter(({ stage }) => stage === use.stage).indexOf(use) + 1;
  return new Map(uses.map((use) => [`${stages[use.stage].name}#${nth(use)}`, use]));
}

/** One embedded cloud for many programs, each of which replaces the one before. */
export async function startHost() {
  // Each handler listens for uncaught errors, and here they all share a process.
  process.setMaxListeners(0);
  const cloud = await startCloud({ virtualTime: true });
  // The SDK and HTTP would take most of the time, so the table's requests go straight to dynalite.
  const tables = await Tables.open(undefined);
  await tables.create(LOCAL_TABLE);
  const send = ({ constructor: { name }, input }) =>
    tables.handle(name.replace(/Command$/, ""), JSON.parse(JSON.stringify(input)), zeroCounts());
  const local = localConnection(cloud, job(NAME, pass()));
  const connection = { ...local, clients: { ...local.clients, dynamodb: { send } as never } };
  let handler: ReturnType<typeof createHandler>;
  const arn = cloud.deployHandler(NAME, (event) => handler(event as never, LAMBDA_CONTEXT));

  /** `outages` has the addresses at which calls fail on this deployment. */
  function deploy(program: Program, outages: ReadonlySet<string> = new Set()) {
    const calls: Call[] = [];
    const uses = usesByKey(program);
    const attempt: Attempt = (node, where, input, { config, idempotencyKey: key }) => {
      const call = { address: addressOf(node.id, where), input, config: config.salt, key, hasFinished: false };
      calls.push(call);
      const isPicky = node.kind === "use" && program.stages[node.stage].isPicky;
      if (outages.has(call.address) || (isPicky && functions.isRejected(node.stage, input))) throw new Error("Failed.");
      return call;
    };
    const built = build(program, attempt);
    const plan = planJob(built, {});
    const arns = new Map([undefined, ...plan.functions].map((step) => [step, arn]));
    const stateMachineArn = cloud.deployMachine({ name: NAME, definition: localDefinition(plan, {}, arns) });
    const whenEnded = (executionArn: string) => cloud.finished(executionArn);
    const client = new JobClient(built, { ...connection, stateMachineArn, whenEnded });

    async function callStep(site, item, input, context, needs) {
      const use = uses.get(site.key);
      const call = attempt(use, item, input, context);
      const output = functions.stageOutput(use.stage, call.config, input, needs?.need);
      if (site.kind === "callback")
        await client.reply(context.runId, site.name, output, { item, token: context.token });
      call.hasFinished = true;
      return output;
    }

    handler = createHandler(built, { ...connection, callStep });

    /** Waits for a run and for the Lambdas that outlive it. */
    async function observe(running: Promise<RunOutcome>) {
      const { output, error } = await running.finally(() => cloud.drain());
      return { output: output as string | undefined, error, calls: calls.splice(0) };
    }

    return { client, observe, calls };
  }

  const { client } = deploy({ stages: [], root: { kind: "sleepUntil", id: 0, children: [] } });
  await client.run(PREVIOUS, { processingDate: new Date("2026-03-01") });

  return { deploy, [Symbol.asyncDispose]: () => Promise.all([cloud.close(), tables.close()]) };
}
