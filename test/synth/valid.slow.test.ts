// asl-validator shares no code with the embedded cloud, whose own check knows only what we emit.
import validate from "asl-validator";
import { job } from "stepline";
import { expect, test } from "vitest";
import { localDefinition } from "../../lib/local/deploy.ts";
import { planJob } from "../../lib/synth/index.ts";
import { listing } from "../cdk/jobs.ts";
import { build } from "../suite/build.ts";
import { groups } from "../suite/groups.ts";
import { randomCases } from "../suite/random.ts";

const definitionOf = (one, type?) => JSON.parse(JSON.stringify(localDefinition(planJob(one, {}), { type })));
const faultsOf = (definition) => validate(definition).errorsText();

test.for(groups)("the $job.name pipelines are valid ASL", ({ job }) => {
  expect(faultsOf(definitionOf(job))).toBe("");
});

test("random pipelines are valid ASL", () => {
  for (const { spec } of randomCases({ seed: Number(process.env.SEED ?? 3), count: 30, shares: true })) {
    expect(faultsOf(definitionOf(job("random", build(spec)))), JSON.stringify(spec)).toBe("");
  }
});

test("an Express list is valid ASL, and is not once a state is missing", () => {
  expect(faultsOf(definitionOf(listing, "express"))).toBe("");
  const broken = definitionOf(listing, "express");
  delete broken.States.parse;
  expect(faultsOf(broken)).toContain("MISSING_TRANSITION_TARGET");
});
