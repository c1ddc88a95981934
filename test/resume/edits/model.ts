// What a program does when it runs from the start: its steps, their order and its output. It imports nothing of the product.
import * as functions from "./program.ts";
import {
  ATTEMPTS,
  INPUT,
  type ListShape,
  type LoopShape,
  type Node,
  needOf,
  PREVIOUS,
  type Program,
} from "./program.ts";

/** An item of a list or a round of a loop, as the design knows it. */
export interface Item {
  readonly list: Node & Partial<Omit<ListShape, "kind">>;
  readonly index: number;
  readonly content: string;
  /** How many equal items come before it. */
  readonly ordinal: number;
  /** The content of all the list's items. */
  readonly among: readonly string[];
}

/** Where a node is evaluated, and on what. */
export interface Place {
  readonly node: Node;
  readonly input: string;
  readonly items: readonly Item[];
  readonly config?: number;
}

/** A use of a stage or callback, or a tap, for one item. */
export interface Step extends Place {
  /** What a call of it is logged under. */
  readonly address: string;
  /** Equal for the same function on the same config and input. */
  readonly work: string;
  /** What its need gave it. */
  readonly need?: string;
  /** The steps that come before it. Items and branches have no order among themselves. */
  after: readonly Step[];
  fails?: boolean;
  /** The ids of the fallbacks, handlers and lists with `tolerate` that its failure came to, innermost first. */
  readonly handlers: number[];
  /** Beside a failure, which may end the run before the step is reached. */
  isOptional?: boolean;
  /** In the primary of a decision that stands. */
  isBarred?: boolean;
  /** How often a `withRetry` around it has it called. */
  attempts: number;
  /** It undoes or releases. An undo is dormant unless its saga fails. */
  cleans?: boolean;
  isDormant?: boolean;
  /** In a saga or resource, which a failure beside it may cut off. */
  isInSaga?: boolean;
  /** It was to acquire a resource, which nobody got, so its key may last. */
  isUnacquired?: boolean;
  /** The failures for which a saga or resource around it was undone. */
  undoneBy?: readonly Step[];
}

/** A round that has ended, or a resource whose body has: a resume does not enter it again. */
export interface Seal extends Place {
  readonly outcome: string;
  readonly steps: readonly Step[];
  readonly after: readonly Step[];
}

/** An `if` that chose a branch, or an `orElse` or `onFailure` whose primary failed. */
export interface Decision extends Place {
  /** The steps of the chosen branch or the alternative. */
  readonly chosen: readonly Step[];
  readonly causes: readonly Step[];
  readonly branch?: number;
  readonly isComplete: boolean;
}

/** What the model cannot know from the program. */
export interface World {
  fails(step: Step): boolean;
  /** Whether an `orElse` or `onFailure` passes its primary by. */
  keepsDecision?(place: Place): boolean;
}

type Outcome = { value: string; failures?: undefined } | { value?: undefined; failures: Step[] };
export type Trace = Outcome & { steps: Step[]; decisions: Decision[]; seals: Seal[] };
type Scope = Pick<Step, "items" | "config" | "after" | "isInSaga"> & { mayUndo?: boolean };
type Part = Outcome & { steps: Step[] };

const SOURCES = { runInput: INPUT, previous: PREVIOUS };

export const addressOf = (id: number, where: readonly number[] | string) => `${id}@${where}`;

function stepAt(place: Place & Scope & Pick<Step, "need">): Step {
  const { node, input, items, config } = place;
  const ordinals = items.filter(({ ordinal }) => ordinal > 0).map(({ list, ordinal }) => `${list.id}.${ordinal}`);
  const [what, where] =
    node.kind === "use" ? [`s${node.stage}@${config}`, items.map(({ index }) => index)] : [`tap${node.id}`, input];
  return {
    ...place,
    address: addressOf(node.id, where),
    work: `${what} ${input} ${ordinals}${place.need ? ` +${place.need}` : ""}`,
    attempts: 1,
    handlers: [],
  };
}

function mark(steps: readonly Step[], flags: Partial<Step>): void {
  for (const step of steps) Object.assign(step, flags);
}

/** Fails for the parts that failed. Only a part that failed alone is sure to have run. */
function failTogether(parts: Part[]): Outcome {
  const failed = parts.filter(({ failures }) => failures);
  for (const part of parts) {
    if (failed.length > 1 || !part.failures) mark(part.steps, { isOptional: true });
  }
  return { failures: failed.flatMap(({ failures }) => failures) };
}

export function trace(program: Program, world: World): Trace {
  const seals: Seal[] = [];
  const steps: Step[] = [];
  const decisions: Decision[] = [];

  function part(node: Node, input: string, scope: Scope): Part {
    const start = steps.length;
    return { ...evaluate(node, input, scope), steps: steps.slice(start) };
  }

  function inOrder(node: Node, input: string, scope: Scope): Outcome {
    let last: Part = { value: input, steps: [] };
    let { after } = scope;
    for (const child of node.children) {
      last = part(child, node.kind === "pipe" ? last.value : input, { ...scope, after });
      if (last.failures) break;
      after = [...after, ...last.steps];
    }
    return last;
  }

  function handle(node: Node, input: string, scope: Scope): Outcome {
    const place = { ...scope, node, input };
    const primary = part(node.children[0], input, scope);
    const isKept = world.keepsDecision?.(place);
    if (isKept) mark(primary.steps, { isBarred: true, isOptional: true });
    else if (!primary.failures) return primary;
    const causes = primary.failures ?? [];
    for (const { handlers } of causes) handlers.push(node.id);
    const after = [...scope.after, ...primary.steps];
    const instead: Part =
      node.kind === "orElse"
        ? part(node.children[1], input, { ...scope, after })
        : { value: functions.recovered(input), steps: [] };
    decisions.push({ ...place, causes, chosen: instead.steps, isComplete: !instead.failures });
    return instead;
  }

  function list(node: Node & ListShape, input: string, scope: Scope): Outcome {
    const among = functions.itemsOf(node, input);
    const parts = among.map((content, index) => {
      const ordinal = among.slice(0, index).filter((other) => other === content).length;
      const items = [...scope.items, { list: node, index, content, ordinal, among }];
      return part(node.children[0], content, { ...scope, items });
    });
    const failed = among.filter((_, index) => parts[index].failures);
    if (node.tolerate) for (const step of parts.flatMap(({ failures = [] }) => failures)) step.handlers.push(node.id);
    if (failed.length > (node.tolerate ?? 0)) return failTogether(parts);
    const succeeded = parts.flatMap(({ value }) => value ?? []);
    return { value: functions.listOutput(node, succeeded, failed) };
  }

  function loop(node: Node & LoopShape, input: string, scope: Scope): Outcome {
    const results: string[] = [];
    let { after } = scope;
    for (let index = 0, content = functions.firstRound(node, input); ; index++) {
      const items = [...scope.items, { list: node, index, content, ordinal: 0, among: [content] }];
      const first = part(node.children[0], content, { ...scope, items, after });
      if (first.failures) return first;
      const next = functions.nextRound(node, first.value);
      const body: Part =
        node.kind === "loop"
          ? { value: next, steps: [] }
          : part(node.children[1], first.value, { ...scope, items, after: [...after, ...first.steps] });
      if (body.failures) return body;
      const [isOver, steps] = [functions.isOver(node, next), [...first.steps, ...body.steps]];
      seals.push({ ...scope, node, input: content, items, after, steps, outcome: `${isOver || next} ${body.value}` });
      results.push(body.value);
      if (isOver) return { value: functions.loopOutput(node, node.kind === "loop" ? [next] : results) };
      [content, after] = [next, [...after, ...steps]];
    }
  }

  function cleaner(node: Node, input: string, scope: Scope, flags: Partial<Step>): Step {
    const step = Object.assign(stepAt({ ...scope, node: node.children.at(-1), input }), flags, { cleans: true });
    steps.push(step);
    return step;
  }

  /** Wakes the undos of some steps. Each comes after those steps, and after the undos of what came after its own. */
  function undo(inside: Step[], failures: Step[]): void {
    const due = inside.filter(({ isDormant }) => isDormant);
    const order = due.map((step) => due.filter(({ after }) => after.includes(step)));
    const done = inside.filter((step) => !due.includes(step));
    for (const step of inside) step.after = step.after.filter((one) => !due.includes(one));
    for (const [at, step] of due.entries()) Object.assign(step, { isDormant: false, after: [...done, ...order[at]] });
    for (const step of inside) step.undoneBy = [...(step.undoneBy ?? []), ...failures];
  }

  function resource(node: Node, input: string, outer: Scope): Outcome {
    const scope = { ...outer, isInSaga: true };
    const acquired = part(node.children[0], input, scope);
    const body = acquired.failures
      ? undefined
      : part(node.children[1], acquired.value, { ...scope, after: [...scope.after, ...acquired.steps] });
    const inside = [...acquired.steps, ...(body?.steps ?? [])];
    if (body)
      inside.push(
        cleaner(
          node,
          acquired.value,
          { ...scope, after: [...scope.after, ...body.steps.filter(({ cleans }) => !cleans)] },
          {},
        ),
      );
    if (!body) mark(acquired.steps, { isUnacquired: true });
    const outcome = body ?? acquired;
    if (outcome.failures) {
      const release = body && inside.at(-1);
      undo(inside, outcome.failures);
      // It may come before the undos of what acquired it.
      for (const step of inside) step.after = step.after.filter((one) => one !== release || !step.cleans);
    } else seals.push({ ...scope, node, input, steps: inside, outcome: outcome.value });
    return outcome;
  }

  function needFor(node: Node, { after, items }: Scope): string | undefined {
    const need = node.kind === "use" ? needOf(program, node.stage) : undefined;
    if (typeof need !== "number") return need && SOURCES[need];
    const source = after.findLast(
      (step) =>
        step.node.kind === "use" && step.node.stage === need && step.items.every((item) => items.includes(item)),
    );
    return functions.stageOutput(need, source.config, source.input, source.need);
  }

  function evaluate(node: Node, input: string, scope: Scope): Outcome {
    switch (node.kind) {
      case "use":
      case "tap": {
        const step = stepAt({ ...scope, node, input, need: needFor(node, scope) });
        steps.push(step);
        step.fails = world.fails(step);
        if (step.fails) return { failures: [step] };
        return {
          value: node.kind === "use" ? functions.stageOutput(node.stage, scope.config, input, step.need) : input,
        };
      }
      case "map":
        return { value: functions.mapped(node, input) };
      case "pipe":
      case "sequence":
        return inOrder(node, input, scope);
      case "all": {
        const parts = node.children.toSorted((a, b) => a.id - b.id).map((child) => part(child, input, scope));
        const values = parts.map(({ value }) => value);
        return values.includes(undefined) ? failTogether(parts) : { value: functions.joined(values) };
      }
      case "if": {
        const branch = functions.passes(node.salt, input) ? 0 : 1;
        const taken = part(node.children[branch], input, scope);
        decisions.push({ ...scope, node, input, branch, causes: [], chosen: taken.steps, isComplete: true });
        return taken;
      }
      case "provide":
        return evaluate(node.children[0], input, { ...scope, config: node.salt });
      case "retry": {
        const tried = part(node.children[0], input, scope);
        if (tried.failures) for (const step of tried.steps) step.attempts *= ATTEMPTS;
        return tried;
      }
      case "orElse":
      case "onFailure":
        return handle(node, input, scope);
      case "list":
        return list(node, input, scope);
      case "loop":
      case "paginate":
        return loop(node, input, scope);
      case "sleepUntil":
        return { value: input };
      case "runInput":
      case "previous":
        return { value: functions.joined([input, SOURCES[node.kind]]) };
      case "saga": {
        const body = part(node.children[0], input, { ...scope, isInSaga: true, mayUndo: true });
        if (body.failures) undo(body.steps, body.failures);
        return body;
      }
      case "undo":
        if (scope.mayUndo) cleaner(node, input, scope, { isDormant: true });
        return evaluate(node.children[0], input, scope);
      case "resource":
        return resource(node, input, scope);
    }
  }

  const whole = part(program.root, INPUT, { items: [], after: [] });
  // Beside a failure, a saga may be cut off, and is then undone.
  const isLive = ({ isDormant, isOptional }: Step) => !isDormant || isOptional;
  for (const step of steps) step.after = step.isDormant ? [] : step.after.filter(({ isDormant }) => !isDormant);
  return { ...whole, steps: steps.filter(isLive), decisions, seals };
}
