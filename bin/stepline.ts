#!/usr/bin/env node
// `main` ends the process itself. Running out of work before that is not a success.
process.once("beforeExit", () => process.exit(1));
// With no top-level await, the build can make this CommonJS too, which Node starts faster.
void import("../lib/cli/main.ts").then(({ main }) => main(process.argv.slice(2)));
