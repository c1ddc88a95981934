// This folder is built into a file of its own, which only a job with limits loads. That file has its own copy of what it
// imports, so nothing here may throw an error that the runtime knows by its class.
export { freePlacesOf, Gate } from "./gate.ts";
export { registerUse } from "./terms.ts";
export { waitedIn } from "./waiter.ts";
