// Loaded only under a debugger.
export { listingImports } from "./imports.ts";
export { withInlineMap } from "./inline-map.ts";
export { withOwnNames } from "./own-names.ts";
