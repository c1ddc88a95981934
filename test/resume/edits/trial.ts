// One case: a random program fails at a random point, is edited, and resumes.
import { type startHost, TODAY, usesByKey } from "./deploy.ts";
import { type Call, Edit, rejects } from "./edit.ts";
import { Author, Dice } from "./generator.ts";
import { trace } from "./model.ts";
import { faultsOfAcceptance, faultsOfExecution, faultsOfRerun, faultsOfResume } from "./oracle.ts";
import { INPUT, type Program, print, walk } from "./program.ts";
import { mustGoOn } from "./promises.ts";

/** How a case went. */
export interface Verdict {
  readonly ending: "went on" | "had to go on" | "refused, then accept" | "refused, then from";
  readonly faults: readonly string[];
  readonly story: string;
}

// The manual does not promise that a resume goes on after these, even if no finished work is touched.
const UNPROMISED = ["change a key"];

/** Makes steps fail until the run does. */
function planOutages(program: Program, dice: Dice) {
  const outages = new Set<string>();
  for (;;) {
    const past = trace(program, { fails: (step) => outages.has(step.address) || rejects(program, step) });
    if (past.failures) return { outages, past };
    // The later of two, so that more work has finished.
    const steps = past.steps.filter(({ cleans }) => !cleans);
    outages.add(steps[Math.max(dice.below(steps.length), dice.below(steps.length))].address);
  }
}

function* faultsOfPreview({ verdict, steps }, program: Program, calls: readonly Call[]): Generator<string> {
  if (verdict !== "resume") yield `dry run: said "${verdict}" of a resume that went on`;
  // A failure leads where no dry run can foresee: into a fallback, or another attempt.
  if (calls.some(({ hasFinished }) => !hasFinished)) return;
  const uses = usesByKey(program);
  for (const { key, action } of steps) {
    const isCalled = calls.some(({ address }) => address.startsWith(`${uses.get(key).id}@`));
    if (isCalled && action !== "run") yield `dry run: said "${action}" of ${key}, which ran`;
  }
}

const isLateRefusal = (execution) => execution?.error?.message.startsWith("Items for which");

function hasCleanedUp({ root }: Program, calls: readonly Call[]): boolean {
  return walk(root)
    .filter(({ kind }) => kind === "undo" || kind === "resource")
    .some(({ children }) => calls.some(({ address }) => address.startsWith(`${children.at(-1).id}@`)));
}

const hasListInSaga = ({ root }: Program) =>
  walk(root).some((node) => ["saga", "resource"].includes(node.kind) && walk(node).some(({ kind }) => kind === "list"));

export async function trial(host: Awaited<ReturnType<typeof startHost>>, seed: string): Promise<Verdict> {
  const dice = new Dice(seed);
  const author = new Author(dice);
  const old = structuredClone(author.program);
  const { outages, past } = planOutages(old, dice);
  const edits = dice.some(1, 3, () => author.edit());
  const edited = author.program;
  const story = [`case ${seed}`, `old: ${print(old)}`, `new: ${print(edited)}`, `edits: ${edits.join(", ")}`];
  const tell = (title: string, calls: readonly Call[]) =>
    story.push(`${title}: ${calls.map((call) => `${call.address}${call.hasFinished ? "" : " failed"}`).join("; ")}`);
  const faults: string[] = [];
  const verdictOf = (ending: Verdict["ending"]) => ({ ending, faults: [...new Set(faults)], story: story.join("\n") });

  const before = host.deploy(old, outages);
  const first = await before.observe(before.client.run(INPUT, { runId: seed, processingDate: TODAY }));
  tell("first", first.calls);
  faults.push(...Array.from(faultsOfExecution(past, first), (fault) => `first execution: ${fault}`));
  const edit = new Edit(old, past, first.calls, edited);
  const isPromised = mustGoOn(edit) && !edits.some((name) => UNPROMISED.includes(name));

  const { client, observe, calls } = host.deploy(edited);
  async function resume(options = {}) {
    const preview = await client.resume(seed, { ...options, dryRun: true }).catch((cause) => {
      throw new Error(story.join("\n"), { cause });
    });
    try {
      const execution = await observe(client.resume(seed, options));
      tell(`resumed ${JSON.stringify(options)}`, execution.calls);
      if (execution.error) story.push(`failed: ${execution.error.name}: ${execution.error.message}`);
      // No dry run can foresee the cleanup that a late refusal sets off.
      const isUnforeseen = isLateRefusal(execution) && hasCleanedUp(edited, execution.calls);
      if (!isUnforeseen) faults.push(...faultsOfPreview(preview, edited, execution.calls));
      return { execution };
    } catch (error) {
      if (error.code !== "ResumeRefused") throw new Error(story.join("\n"), { cause: error });
      const { problems } = error;
      story.push(...problems.map(({ reason, step, from, message }) => `refused: ${reason} ${step} ${from} ${message}`));
      if (calls.length > 0) faults.push("refused after a call");
      if (preview.verdict !== "refuse" || JSON.stringify(preview.problems) !== JSON.stringify(problems)) {
        faults.push(`dry run: did not foresee the refusal: ${JSON.stringify(preview.problems)}`);
      }
      return { problems };
    }
  }

  const { execution, problems } = await resume();
  if (execution) {
    faults.push(...faultsOfResume(edit, execution));
    return verdictOf(isPromised ? "had to go on" : "went on");
  }
  if (isPromised) faults.push("needless refusal");
  const reruns = problems.every(({ from }) => from) && !dice.oneIn(3);
  const remedy = reruns ? { from: problems.map(({ from }) => from) } : { accept: problems.map(({ step }) => step) };
  let { execution: remedied, problems: further } = await resume(remedy);
  // Running a complete saga again raises a second question if the edit may keep it from undoing the first time.
  if (reruns && further?.every(({ message }) => message.includes("did the first time")))
    remedied = (await resume({ ...remedy, accept: further.map(({ step }) => step) })).execution;
  // What accepted new work gives a list is known only once it has run, so changed items are a second question.
  if (!reruns && isLateRefusal(remedied)) {
    const { execution: again, problems: later = [] } = await resume();
    // A saga around the list starts again, so nothing is left to refuse.
    if (hasListInSaga(edited) && again && !isLateRefusal(again)) return verdictOf("refused, then accept");
    if (later.length === 0) faults.push("a late refusal did not stand");
    remedied = (await resume({ accept: later.map(({ step }) => step) })).execution;
  }
  if (!remedied) faults.push(`remedy refused: ${Object.keys(remedy)}`);
  else faults.push(...(reruns ? faultsOfRerun(edit, remedied) : faultsOfAcceptance(edit, remedied)));
  return verdictOf(reruns ? "refused, then from" : "refused, then accept");
}
