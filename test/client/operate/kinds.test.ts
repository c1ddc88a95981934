import { expect, test } from "vitest";
import { z } from "zod";
import { groupByKind } from "../../../lib/client/operate/kinds.ts";
import { deployed } from "../harness.ts";
import { polling } from "../show/jobs.ts";

const patternsOf = (messages: string[]) =>
  groupByKind(messages.map((message) => ({ error: { stage: "parse", name: "Error", message } }))).map(
    ([{ pattern }, members]) => [pattern, members.length],
  );

test("Zod's errors are told apart by the field and what is wrong with it", () => {
  const order = z.object({ email: z.email(), lines: z.array(z.object({ cents: z.number() })) });
  const email = "a@example.com";
  const bad = [
    { email, lines: [{}] },
    { email, lines: [{ cents: 1 }, {}, {}] },
    { email: "a at example.com", lines: [] },
  ];
  expect(patternsOf(bad.map((value) => String(order.safeParse(value).error?.message)))).toEqual([
    ["$.lines[*].cents: Invalid input: expected number, received undefined", 2],
    ["$.email: Invalid email address", 1],
  ]);
});

test("a first line that is empty, or only introduces the next, is not the whole pattern", () => {
  const messages = [
    "\nInvalid call:\r\n\r\n  Row 1 is locked\nTried at dawn",
    "\nInvalid call:\n  Row 2 is locked\nTried at dusk",
    "\nInvalid call:\n  The table is gone",
    '[{ "path": ',
  ];
  expect(patternsOf(messages)).toEqual([
    ["Invalid call: Row * is locked", 2],
    ["Invalid call: The table is gone", 1],
    ["[{ *: ", 1],
  ]);
});

test("wrapped errors are told apart by their causes, and thrown objects by their status", () => {
  const causes = [
    { name: "Error", message: "connect ECONNREFUSED 127.0.0.1:9", code: "ECONNREFUSED" },
    { name: "Error", message: "connect ECONNREFUSED 127.0.0.1:10", code: "ECONNREFUSED" },
    { name: "Error", message: "the date is missing" },
    { name: "Error", message: "{ status: 503, body: … }", code: 503 },
  ];
  const errors = causes.map((cause) => ({ error: { stage: "call", name: "Error", message: "no import", cause } }));
  expect(groupByKind(errors).map(([{ pattern }]) => pattern)).toEqual([
    "no import, caused by Error: connect ECONNREFUSED *",
    "no import, caused by Error: the date is missing",
    "no import, caused by Error: { status: 503, body: … }",
  ]);
});

test("amounts are of one kind in any currency and notation", () => {
  const amounts = [
    "$12",
    "€12",
    "12 €",
    "£1,200.50",
    "-$3",
    "R$ 1.200,50",
    "1\u202f200,50\u00a0€",
    "CHF 1'200",
    "9 USD",
    "7",
    "12 kr",
    "kr 12,-",
    "kr. 1.200,50",
    "1 200 kr.",
    "12 Kr",
    "12 zł",
    "12 Kč",
    "Rs. 12",
  ];
  expect(patternsOf([...amounts, "12 GET", "12 all"].map((amount) => `Cannot charge ${amount} today`))).toEqual([
    ["Cannot charge * today", amounts.length],
    ["Cannot charge * GET today", 1],
    ["Cannot charge * all today", 1],
  ]);
});

test("quotes of any style, time zones and the text that JSON.parse cites are data", () => {
  const quoted = ["`a`", "`b`", "“a”", "‘b’", "«c»", "„d“", "'e'"].map((text) => `No ${text} here`);
  const zones = ["Z", ".123+01:00", "-05:00", "+0530", " +01:00", " -0800"].map(
    (zone) => `Bad 2026-03-01T10:00:00${zone}`,
  );
  const bodies = [
    "Bad Gateway",
    "<html>\n<head><title>502</title>",
    '{"a": oops}',
    '{"first": 1, "second": oops, "third": 3}',
  ];
  const unparsed = bodies.map((body) => {
    try {
      return JSON.parse(body);
    } catch (error) {
      return (error as Error).message;
    }
  });
  const apart = ["In step `a`", "In step `b`", "Can’t parse, won’t retry", "Can’t connect, won’t retry"];
  expect(patternsOf([...quoted, ...zones, ...unparsed, ...apart])).toEqual([
    ["No * here", quoted.length],
    ["Bad *", zones.length],
    ["Unexpected token *, * is not valid JSON", bodies.length],
    ...apart.map((message) => [message, 1]),
  ]);
});

test("a name with a digit tells runs apart, and an id or an amount does not", async () => {
  const client = await deployed(polling);
  const alike = ["ord-123", "deadbeef", "12 kr"].map((data) => `${data} unavailable`);
  for (const message of [...alike, "S3 unavailable", "EC2 unavailable"])
    await client.inject("ship", new Error(message)).run("a");
  const { kinds } = await client.failures();
  expect(kinds.map(({ pattern, runIds }) => [pattern, runIds.length]).sort()).toEqual([
    ["* unavailable", 3],
    ["EC2 unavailable", 1],
    ["S3 unavailable", 1],
  ]);
});

test("names are kept only as whole words, and hex is an id with or without a digit", () => {
  const ids = ["A17", "A1", "S31", "V2", "v1.2.3", "ec2-3-4-5", "ec2abc", "s3://b/k", "c0ffee12", "abcdefab", "FEEDFA"];
  ids.push("ord-deadbeef", "req_abcdefab", "abcdefab.json", "deadbeef-dead-beef-dead-beefdeadbeef");
  const names = ["utf8", "UTF-16", "sha256", "SHA-1", "IPv4", "IPv6", "v1", "v2", "s3:GetObject", "s3:PutObject"];
  names.push("EC2ThrottledException", "Uint8Array", "base64", "facade", "feedback", "added");
  expect(patternsOf([...ids, ...names].map((word) => `Bad ${word} here`))).toEqual([
    ["Bad * here", ids.length],
    ...names.map((name) => [`Bad ${name} here`, 1]),
  ]);
});
