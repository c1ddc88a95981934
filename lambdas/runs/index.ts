// The way into the opening of a run. It is taken with `import()`, so that other states do not load its code.
export { describeDuplicate, inheritsStop, openRun } from "./open.ts";
export { awaitPlace, retakePlace, standBy, takePlace } from "./queue.ts";
