// Zod's message is its list of issues as indented JSON, whose start says nothing of what is wrong.
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { describeIssue } from "../pipeline/validate.ts";

function issuesIn(message: string): StandardSchemaV1.Issue[] | undefined {
  if (!/^\[\s*\{/.test(message)) return undefined;
  try {
    const issues: StandardSchemaV1.Issue[] = JSON.parse(message);
    return issues.every((issue) => typeof issue.message === "string" && Array.isArray(issue.path)) ? issues : undefined;
  } catch {
    return undefined;
  }
}

/** An error's message for where only its start fits: a list of issues becomes a line for each, with its path. */
export function plainMessage(message: string): string {
  return issuesIn(message)?.map(describeIssue).join("").trimStart() ?? message;
}
