import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { connect } from "stepline/client";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { project } from "../bundle/project.ts";
import { other, simple } from "./jobs.ts";

const credentials = { accessKeyId: "test", secretAccessKey: "test" };

afterEach(() => void vi.unstubAllEnvs());

/** A loopback server that gives every CloudFormation request one answer. */
async function answering(status: number, xml: string) {
  const server = createServer((_, response) => response.writeHead(status, { connection: "close" }).end(xml));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { server, where: { stack: "Shop", endpoint, region: "eu-west-1", credentials } };
}

const refusing = (code: string) =>
  answering(400, `<ErrorResponse><Error><Code>${code}</Code><Message>no</Message></Error></ErrorResponse>`);

function deploying(...ids: string[]) {
  const values = [
    "not ours",
    ...ids.map((id) => JSON.stringify({ steplineJob: "simple", id, tableName: `table of ${id}` })),
  ];
  const outputs = values.map((value) => `<member><OutputValue>${value}</OutputValue></member>`).join("");
  const stacks = `<Stacks><member><Outputs>${outputs}</Outputs></member></Stacks>`;
  return answering(
    200,
    `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`,
  );
}

const usage = (text: string) => ({ name: "UsageError", message: expect.stringContaining(text) });

test("an id chooses between deployments of a job", async () => {
  const { where } = await deploying("Eu/Job", "Us/Job", "Us/Spare");
  expect((await connect(simple, { ...where, id: "Us/Job" })).target.tableName).toBe("table of Us/Job");
  expect((await connect(simple, { ...where, id: "Spare" })).target.tableName).toBe("table of Us/Spare");
  for (const id of [undefined, "Job", "Asia"]) {
    await expect(connect(simple, { ...where, id })).rejects.toMatchObject(
      usage('as "Eu/Job", "Us/Job", "Us/Spare": give one'),
    );
  }
  await expect(connect(other, where)).rejects.toMatchObject(usage('has no job "other", only "simple"'));
});

test.each([
  ["ValidationError", 'There is no stack "Shop" in eu-west-1'],
  ["ExpiredToken", "sign in again"],
  ["AccessDenied", "grantOperate"],
])("AWS's %s is explained", async (code, text) => {
  await expect(connect(simple, (await refusing(code)).where)).rejects.toMatchObject(usage(text));
});

test("an error that we cannot explain is passed on", async () => {
  await expect(connect(simple, (await refusing("Surprise")).where)).rejects.toMatchObject({ name: "Surprise" });
});

test("an endpoint that does not answer, or is no URL, is named", async () => {
  const { server, where } = await deploying();
  await new Promise((resolve) => server.close(resolve));
  await expect(connect(simple, where)).rejects.toMatchObject(usage(`Nothing answers at ${where.endpoint}`));
  await expect(connect(simple, { ...where, endpoint: "not a url" })).rejects.toMatchObject(usage("is not a URL"));
});

test("missing credentials and a missing region each say what to set", async () => {
  const { where } = await deploying("Job");
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) vi.stubEnv(name, undefined);
  const nothing = join(project({}), "nothing");
  vi.stubEnv("AWS_CONFIG_FILE", nothing);
  vi.stubEnv("AWS_SHARED_CREDENTIALS_FILE", nothing);
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  await expect(connect(simple, { ...where, credentials: undefined })).rejects.toMatchObject(usage("set AWS_PROFILE"));
  await expect(connect(simple, { ...where, region: undefined })).rejects.toMatchObject(usage("set AWS_REGION"));
});
