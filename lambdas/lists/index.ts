// The way into lists. It is taken with `import()`, so that a Lambda that runs none does not load their code.
export { Board } from "./board.ts";
export { runErrand } from "./errand.ts";
export { runLane } from "./lane.ts";
export { directList } from "./list.ts";
export { split } from "./split.ts";
