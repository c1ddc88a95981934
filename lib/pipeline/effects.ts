import { StageError } from "./errors.ts";

/**
 * Names a generic type, which TypeScript cannot pass around by itself:
 * `interface TaskKind extends EffectKind { readonly type: Task<this["value"]> }`.
 */
export interface EffectKind {
  readonly value: unknown;
  readonly type: unknown;
}

/** The type that a kind names, holding `Value`. */
export type EffectOf<Kind extends EffectKind, Value> = (Kind & { readonly value: Value })["type"];

/** How `.compile` hands back the outcome of a run. `run` starts the pipeline, and fails with a `StageError`. */
export type Effect<Kind extends EffectKind> = { readonly kind?: Kind } & (
  | { readonly async: false; wrap<Value>(run: () => Value): EffectOf<Kind, Value> }
  | { readonly async: true; wrap<Value>(run: (signal?: AbortSignal) => Promise<Value>): EffectOf<Kind, Value> }
);

/** The outcome of a pipeline compiled with `effects.result`. */
export type Result<Value> =
  { readonly ok: true; readonly value: Value } | { readonly ok: false; readonly error: StageError };

interface SyncKind extends EffectKind {
  readonly type: this["value"];
}

interface ResultKind extends EffectKind {
  readonly type: Result<this["value"]>;
}

interface PromiseKind extends EffectKind {
  readonly type: Promise<this["value"]>;
}

function throwOriginal(error: unknown): never {
  const thrown = error instanceof StageError ? StageError.thrownOf(error) : error;
  throw thrown instanceof Error ? thrown : error;
}

const sync: Effect<SyncKind> = {
  async: false,
  wrap: (run) => {
    try {
      return run();
    } catch (error) {
      return throwOriginal(error);
    }
  },
};

const result: Effect<ResultKind> = {
  async: false,
  wrap: (run) => {
    try {
      return { ok: true, value: run() };
    } catch (error) {
      return { ok: false, error: error as StageError };
    }
  },
};

const promise: Effect<PromiseKind> = { async: true, wrap: (run) => run().catch(throwOriginal) };

/** The built-in effects: `sync` returns or throws, `result` returns a `Result`, and `promise` allows async stages. */
export const effects = Object.freeze({ sync, result, promise });
