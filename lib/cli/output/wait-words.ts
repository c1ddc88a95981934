// A history names a Wait state as the state machine does, which means little to whoever wrote the job.
import type { Job } from "../../pipeline/job.ts";
import { walk } from "../../pipeline/node.ts";
import { outline } from "../../pipeline/site.ts";

/** A Wait state in words, to follow "waiting". */
export interface WaitWords {
  readonly text: string;
  /** Whether the job asks for it. Any other comes again and again while one thing is awaited. */
  readonly isSleep: boolean;
}

/** A state's name for a scope, such as "saga(reserve, charge)", as "the saga of reserve". */
function scopeWords(title: string): string {
  const [, combinator, first] = /^(\w+)\(([^,)]*)/.exec(title) ?? [];
  return combinator ? `the ${combinator}${first && ` of ${first}`}` : title;
}

const PAUSES: readonly (readonly [RegExp, (subject: string) => string])[] = [
  [/^pause in (Wind down)$/, () => "before the next undo or release"],
  [/^pause in (.*)/s, (scope) => `in ${scopeWords(scope)}`],
  [/^throttled in (.*)/s, (list) => `for Lambda, which has throttled ${scopeWords(list)}`],
  [/^(poll\(.*)/s, (poll) => `in ${scopeWords(poll)}`],
  [/^(.*) pause$/s, (stage) => `to call ${stage} again`],
];

/** Makes what puts the Wait states of a job in words. */
export function waitWordsOf({ pipeline }: Job): (state: string) => WaitWords {
  const sleeps = walk(outline(pipeline.node)).flatMap(({ kind, label }) => (kind === "sleep" ? label : []));
  return (state) => {
    const title = state.replace(/ \(\d+\)$/, "");
    for (const [pattern, words] of sleeps.includes(title) ? [] : PAUSES) {
      const subject = pattern.exec(title)?.[1];
      if (subject !== undefined) return { text: words(subject), isSleep: false };
    }
    return { text: title, isSleep: true };
  };
}
