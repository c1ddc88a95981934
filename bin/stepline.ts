#!/usr/bin/env node
// Imported lazily so that the build makes all the rest CommonJS, which Node loads faster.
const { main } = await import("../lib/cli/main.ts");
await main(process.argv.slice(2));
