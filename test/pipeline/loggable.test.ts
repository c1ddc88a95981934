import { formatWithOptions } from "node:util";
import { runInNewContext } from "node:vm";
import { stage } from "stepline";
import { expect, onTestFinished, test, vi } from "vitest";
import { HttpError } from "../local/testing/jobs.ts";

async function logged(message, fields) {
  const written = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => written.mockRestore());
  await stage("call", (_, { log }) => log(message, fields)).run(0);
  return formatWithOptions({ depth: null }, ...written.mock.calls[0]);
}

const error = new HttpError();
const circle = { error, token: "secret" };
circle.self = circle;
const refusing = Object.assign(new HttpError(), { toJSON: () => expect.unreachable() });
const foreign = runInNewContext("Object.assign(new Error('Status 401'), { name: 'HttpError', token: 'secret' })");

test.each([
  ["a field", "Failed", { error }],
  ["the fields", "Failed", error],
  ["the message", error, undefined],
  ["part of the message", { error }, undefined],
  ["spread into the fields", "Failed", { ...error }],
  ["spread into a field", "Failed", { failure: { ...error } }],
  ["turned into JSON", "Failed", { failure: error.toJSON() }],
  ["an item of a list", "Failed", { errors: [error] }],
  ["in a Map", "Failed", { errors: new Map([[1, error]]) }],
  ["what a toJSON gives", "Failed", { result: { toJSON: () => error } }],
  ["next to something circular", "Failed", { error, circle }],
  ["one whose toJSON throws", "Failed", { refusing }],
  ["from another realm", "Failed", { foreign }],
])("an error that is %s is logged without its other fields", async (_, message, fields) => {
  const line = await logged(message, fields);
  expect(line).not.toContain("secret");
  expect(line).toMatch(/HttpError.*Status 401/s);
});

test("fields beside those of a spread error are logged, and so is a config that is no error's", async () => {
  expect(await logged("Failed", { ...error, order: "A-17", job: { config: { region: "EU" } } })).toMatch(/A-17.*EU/s);
});
