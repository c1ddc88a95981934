import type { State } from "./flow.ts";

const LONGEST_NAME = 80;

/** Makes a function that gives a title a name which Step Functions accepts, and never the same one twice. */
export function namer(): (title: string) => string {
  const taken = new Set<string>();
  const lastNumber = new Map<string, number>();
  return (title) => {
    // Braces and dollar signs could be read as an expression or a CloudFormation substitution.
    const characters = [...title.replace(/[{}$"\\]/g, "_")];
    let number = lastNumber.get(title) ?? 0;
    let name: string;
    do {
      const suffix = ++number > 1 ? ` (${number})` : "";
      name = characters.slice(0, LONGEST_NAME - suffix.length).join("") + suffix;
    } while (taken.has(name));
    lastNumber.set(title, number);
    taken.add(name);
    return name;
  };
}

/** Gives each state a unique name. A stage's own state has first claim on its name. */
export function nameStates(states: readonly State[], newName = namer()): Map<State, string> {
  const isStep = (state: State): boolean => state.type === "supplied" || (state.type === "task" && !!state.step);
  const ordered = [...states.filter(isStep), ...states.filter((other) => !isStep(other))];
  return new Map(ordered.map((state) => [state, newName(state.title)]));
}
