// The way into loops and sagas. It is taken with `import()`, so that a Lambda that runs none does not load their code.
export { requireWanted } from "../sagas/cut-off.ts";
export { beginTask, endTask, freeze } from "../sagas/freeze.ts";
export { whilePresent } from "../sagas/presence.ts";
export { endWatch, watch } from "../sagas/wind-down.ts";
export { runRelay } from "./relay.ts";
