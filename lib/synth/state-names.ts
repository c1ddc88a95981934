import type { State } from "./flow.ts";

const LONGEST_NAME = 80;

/** Gives each state a unique name that Step Functions accepts. A stage's own state has first claim on its name. */
export function nameStates(states: readonly State[]): Map<State, string> {
  const isStep = (state: State): boolean => state.type === "supplied" || (state.type === "task" && !!state.step);
  const names = new Map<State, string>();
  const taken = new Set<string>();
  const lastNumber = new Map<string, number>();
  for (const state of [...states.filter(isStep), ...states.filter((other) => !isStep(other))]) {
    // Braces and dollar signs could be read as an expression or a CloudFormation substitution.
    const characters = [...state.title.replace(/[{}$"\\]/g, "_")];
    let number = lastNumber.get(state.title) ?? 0;
    let name: string;
    do {
      const suffix = ++number > 1 ? ` (${number})` : "";
      name = characters.slice(0, LONGEST_NAME - suffix.length).join("") + suffix;
    } while (taken.has(name));
    lastNumber.set(state.title, number);
    taken.add(name);
    names.set(state, name);
  }
  return names;
}
