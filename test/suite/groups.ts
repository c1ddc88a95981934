import { join } from "node:path";
import { groups as basic } from "./cases.ts";
import { relayGroups } from "./relay-cases.ts";

/** The modules of the suite, each with the groups of cases whose jobs it exports. */
export const modules = [
  { name: "cases", file: join(import.meta.dirname, "cases.ts"), groups: basic },
  { name: "loops and sagas", file: join(import.meta.dirname, "relay-cases.ts"), groups: relayGroups },
];

export const groups = modules.flatMap(({ file, groups }) => groups.map((group) => ({ ...group, file })));
