// A function's working folder holds only what was shipped, so a stage can miss a file there that it finds in process.
import { relative, resolve, sep } from "node:path";
import { fieldOf, isError } from "../../lib/pipeline/error-summary.ts";

/** A stage's error, with the remedy if it is about a file that its function was not given. */
export function withFilesHint(error: unknown): unknown {
  const [root, path] = [process.env.LAMBDA_TASK_ROOT, fieldOf(error, "path")];
  const isMissing = fieldOf(error, "code") === "ENOENT" && !String(fieldOf(error, "syscall")).startsWith("spawn");
  if (!isMissing || !isError(error) || !root || typeof path !== "string") return error;
  const file = relative(root, resolve(path)).split(sep);
  const hint = `. If it is a file of your project, add it to the stage's options: { files: [${JSON.stringify(file.join("/"))}] }`;
  if (file[0] !== ".." && !error.message.endsWith(hint)) Reflect.set(error, "message", error.message + hint);
  return error;
}
