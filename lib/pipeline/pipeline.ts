import { branches, type If } from "./branches.ts";
import type { Context } from "./context.ts";
import { type DiagramOptions, listStages, type StageInfo, toDot, toMermaid } from "./diagram/index.ts";
import { type Effect, type EffectKind, type EffectOf, effects } from "./effects.ts";
import { type StageError, UsageError } from "./errors.ts";
import { eitherSignal, type RunOptions } from "./frame.ts";
import { interpret } from "./interpret.ts";
import type { Node } from "./node.ts";
import type { Pipe } from "./pipe.ts";
import { type RetryOptions, retryPolicy } from "./retry.ts";
import { type AnyStep, functionOf, type Known, nodesOf, type Step } from "./step.ts";
import type { Undone } from "./undoing.ts";

/** The arguments of a run. A pipeline that ignores its input needs none. */
export type RunArguments<In> = undefined extends In
  ? [input?: In, options?: RunOptions]
  : [input: In, options?: RunOptions];

type Provided<Needs> =
  Record<never, never> extends Needs ? unknown : "Call .provide(config) first: a stage needs config.";

const NO_OPTIONS: RunOptions = {};

/** An immutable tree of steps that takes `In` and gives `Out`. Building one runs nothing. */
export class Pipeline<in In, out Out, in Needs = unknown> implements Step<In, Out, Needs> {
  declare readonly "~types": (input: In, config: Needs) => Out;
  readonly node: Node;
  #compiled: ((input: unknown, options?: RunOptions) => Promise<unknown>) | undefined;

  constructor(node: Node) {
    this.node = Object.freeze(node);
    Object.freeze(this);
  }

  /** Feeds each step's output to the next. Takes up to twelve steps; call it again for more. */
  get pipe(): Pipe<In, Out, Needs> {
    return ((...steps: AnyStep[]) => this.#followedBy(...nodesOf("pipe", steps))) as Pipe<In, Out, Needs>;
  }

  /** Reshapes the output. It must be pure, because a resume evaluates it again. */
  map<Next, C = unknown>(fn: (value: Out, context: Context<C>) => Next): Pipeline<In, Awaited<Next>, Needs & C> {
    return this.#followedBy({ kind: "map", fn: functionOf("map", fn) });
  }

  /** Observes the output and passes it on. A resume skips a tap that finished. */
  tap<C = unknown>(fn: (value: Out, context: Context<C>) => unknown): Pipeline<In, Out, Needs & C> {
    return this.#followedBy({ kind: "tap", fn: functionOf("tap", fn) });
  }

  /** Routes the output to the first branch whose test passes: `.if(test).do(a).elseIf(test).do(b).else(c)`. */
  get if(): If<In, Out, never, Needs> {
    return branches("choice", (choice) => this.#followedBy(choice)) as If<In, Out, never, Needs>;
  }

  /** If this pipeline throws, runs the alternative on the same input. */
  orElse<Next, C>(alternative: Step<In, Next, C>): Pipeline<In, Out | Next, Needs & C>;
  /** If this pipeline throws, runs the alternative on the same input, which must then suit both. */
  orElse<I, Next, C>(alternative: Step<I, Next, C>): Pipeline<In & I, Out | Next, Needs & C>;
  orElse(alternative: AnyStep): AnyStep {
    return new Pipeline({ kind: "fallback", children: nodesOf("orElse", [this, alternative]) });
  }

  /** If this pipeline throws, gives what the handler returns. The handler also gets the input that it failed on. */
  onFailure<Next, C = unknown, I = In>(
    this: Pipeline<I, Out, Needs>,
    handler: (error: StageError, context: Context<C>, input: Known<I>) => Next,
  ): Pipeline<I, Out | Awaited<Next>, Needs & C> {
    return new Pipeline({ kind: "recover", handler: functionOf("onFailure", handler), children: this.#alone() });
  }

  /** Runs this whole pipeline again when it throws. Of several policies, the first that matches the error decides. */
  withRetry(...options: RetryOptions[]): Pipeline<In, Out, Needs> {
    const policies = Object.freeze((options.length ? options : [{}]).map(retryPolicy));
    return new Pipeline({ kind: "retry", policies, children: this.#alone() });
  }

  /** In a `saga`, what makes up for this pipeline if it has started and the saga fails. */
  undo<C, I = In, O = Out>(
    this: Pipeline<I, O, Needs>,
    step: Step<Undone<Known<I>, Known<O>>, unknown, C>,
  ): Pipeline<I, O, Needs & C> {
    return new Pipeline({ kind: "undo", children: nodesOf("undo", [this, step]) });
  }

  /** Supplies the config that this pipeline's stages need. */
  provide(config: Needs): Pipeline<In, Out> {
    return new Pipeline({ kind: "provide", config, children: this.#alone() });
  }

  /** Runs the pipeline in this process, with no checkpoints. It rejects with the error that a stage threw. */
  run<I, O, N>(this: Pipeline<I, O, N> & Provided<N>, ...args: NoInfer<RunArguments<I>>): Promise<O>;
  run(input?: unknown, options?: RunOptions): Promise<unknown> {
    try {
      this.#compiled ??= this.#compile(effects.promise);
    } catch (error) {
      // A test of config threw.
      return Promise.reject(error);
    }
    return this.#compiled(input, options);
  }

  /** Turns the pipeline into a function that gives its outcome in an effect: one of `effects`, or your own. */
  compile<Kind extends EffectKind, I, O, N>(
    this: Pipeline<I, O, N> & Provided<N>,
    effect: Effect<Kind>,
  ): (...args: RunArguments<I>) => EffectOf<Kind, O>;
  compile(effect: Effect<EffectKind>): unknown {
    return this.#compile(effect);
  }

  /** Each use of a stage, callback or task, in execution order. */
  get stages(): readonly StageInfo[] {
    return listStages(this.node);
  }

  /** The pipeline as a Graphviz diagram. */
  toDot(options: DiagramOptions = {}): string {
    return toDot(this.node, options);
  }

  /** The pipeline as a Mermaid flowchart. */
  toMermaid(options: DiagramOptions = {}): string {
    return toMermaid(this.node, options);
  }

  #compile<Kind extends EffectKind>(
    effect: Effect<Kind>,
  ): (input: unknown, options?: RunOptions) => EffectOf<Kind, unknown> {
    if (typeof effect?.wrap !== "function") {
      throw new UsageError("compile needs an effect: effects.sync, effects.result, effects.promise or your own.");
    }
    const run = interpret(this.node, !effect.async);
    if (!effect.async) return (input, options = NO_OPTIONS) => effect.wrap(() => run(input, options));
    return (input, options = NO_OPTIONS) =>
      effect.wrap((interrupt) => {
        const signal = eitherSignal(interrupt, options.signal);
        try {
          signal?.throwIfAborted();
          return Promise.resolve(run(input, interrupt ? { ...options, signal } : options));
        } catch (error) {
          return Promise.reject(error);
        }
      });
  }

  #alone(): readonly Node[] {
    return Object.freeze([this.node]);
  }

  #followedBy<Next, C>(...nodes: Node[]): Pipeline<In, Next, C> {
    return new Pipeline({ kind: "chain", children: Object.freeze([this.node, ...nodes.map((n) => Object.freeze(n))]) });
  }
}
