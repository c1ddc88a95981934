import type { StandardSchemaV1 } from "@standard-schema/spec";
import { namedError, UsageError } from "./errors.ts";
import { andThen, type Eventually } from "./eventually.ts";

/** A path into a value as a person would write it, such as `$.rows[3].price`. */
export function formatPath(path: readonly PropertyKey[]): string {
  const segment = (key: PropertyKey): string => {
    if (typeof key === "number") return `[${key}]`;
    return /^[A-Za-z_$][\w$]*$/.test(String(key)) ? `.${String(key)}` : `[${JSON.stringify(String(key))}]`;
  };
  return `$${path.map(segment).join("")}`;
}

/** An issue as an indented line, to go under a heading. */
export function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  return `\n  ${formatPath(Array.from(path, (part) => (typeof part === "object" ? part.key : part)))}: ${message}`;
}

/** Refuses an option that is given but is not a Standard Schema. */
export function requireSchema(option: string, schema: unknown): void {
  if (schema === undefined || "~standard" in Object(schema)) return;
  throw new UsageError(`${option} must be a Standard Schema, such as one of Zod or Valibot.`);
}

/** The value as the schema returns it, or a `ValidationError` that lists every problem with its path. */
export function validate(schema: StandardSchemaV1 | undefined, value: unknown, subject: string): Eventually {
  if (!schema) return value;
  return andThen(schema["~standard"].validate(value), (result: StandardSchemaV1.Result<unknown>) => {
    if (!result.issues) return result.value;
    throw namedError("ValidationError", `${subject} is not valid:${result.issues.map(describeIssue).join("")}`);
  });
}
