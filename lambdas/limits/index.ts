// The way into limits. It is taken with `import()`, so that a job with none does not load their code.
export { freePlacesOf, Gate } from "./gate.ts";
export { joinLine } from "./line.ts";
export { registerUse } from "./terms.ts";
export { waitedIn } from "./waiter.ts";
