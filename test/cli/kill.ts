// Usage: kill.ts COUNT [SEED]. Kills the command line that many times with SIGKILL, and checks each resume.
import { CHECKPOINTS, killTrials } from "./kill-trials.ts";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
const [count = 50, seed = 1] = process.argv.slice(2).map(Number);
const tally = { "before the run began": 0, "during it": 0, "after its last checkpoint": 0 };
for await (const stored of killTrials(count, seed)) {
  if (stored === undefined) tally["before the run began"]++;
  else tally[stored < CHECKPOINTS ? "during it" : "after its last checkpoint"]++;
  console.log(`killed with ${stored ?? 0} of ${CHECKPOINTS} checkpoints: resumed`);
}
const moments = Object.entries(tally).map(([when, times]) => `${times} ${when}`);
console.log(`${count} kills with seed ${seed} (${moments.join(", ")}): right output, no checkpointed call repeated.`);
