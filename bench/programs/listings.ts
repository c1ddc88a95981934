// Times the client's calls that could depend on how many runs are stored.
import { createClients, type Deployment, JobClient } from "stepline/client";
import type { CloudConnection } from "../../lib/local/cloud/index.ts";
import { compare, timeCall } from "../harness/measure.ts";
import { answer, importJob } from "../harness/program.ts";

/** A job on a cloud that another process holds. */
export interface Listings extends Deployment, Pick<CloudConnection, "endpoint" | "credentials"> {
  readonly file: string;
  readonly samples: number;
}

await answer(async ({ file, samples, endpoint, credentials, ...deployment }: Listings) => {
  const clients = createClients({ region: "us-east-1", endpoint, credentials });
  const client = new JobClient(await importJob(file), { ...deployment, clients });
  const { next } = await client.runs({ limit: 5 });
  return compare(samples, {
    runs: () => timeCall(() => client.runs()),
    "runs({ status })": () => timeCall(() => client.runs({ status: "STOPPED" })),
    "runs({ after })": () => timeCall(() => client.runs({ after: next })),
    status: () => timeCall(() => client.status()),
    failures: () => timeCall(() => client.failures()),
    show: () => timeCall(() => client.show("first")),
    output: () => timeCall(() => client.output("first")),
  });
});
