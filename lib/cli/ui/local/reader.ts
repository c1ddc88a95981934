import { setTimeout as pause } from "node:timers/promises";
import type { Connection } from "../../../client/index.ts";
import { credentialsOf } from "../../../local/cloud/endpoint.ts";
import {
  attachCloud,
  type CloudConnection,
  type EmbeddedCloud,
  reachCloud,
  startCloud,
} from "../../../local/cloud/index.ts";
import { LOCAL_TABLE, localConnection } from "../../../local/deploy.ts";
import type { Job } from "../../../pipeline/job.ts";
import { type AwsClients, createClients } from "../../../store/aws.ts";
import { mayHaveRuns } from "../../jobs/project.ts";

/** Long enough for a command that has asked for the state folder to take it. */
export const HANDOVER_MS = 300;
// Another process's cloud cannot close while we are attached to it. Our own gives way when it is asked.
const LEASE_MS = { attached: 200, idle: 1000 };
const ATTACH_RETRY_MS = 25;

interface Lease {
  readonly cloud: CloudConnection;
  readonly requests: Set<Promise<unknown>>;
  /** Whether it is an empty cloud that stands in for a state folder which does not exist yet. */
  readonly isStandIn: boolean;
  readonly timer: NodeJS.Timeout;
  isOver: boolean;
}

type Handler = AwsClients["dynamodb"]["config"]["requestHandler"];

// The port and the key are filled in for each request. The embedded cloud does not check signatures.
const ANY_CLOUD = { region: "us-east-1", endpoint: "http://127.0.0.1", credentials: credentialsOf("ANYCLOUD") };

const isOwn = (cloud: CloudConnection): cloud is EmbeddedCloud => "deployMachine" in cloud;

/** Reaches a state folder for one request at a time, through whichever process holds it, so that no command waits for a view. */
export class LocalReader {
  readonly #stateDir: string;
  readonly #http: Handler = createClients(ANY_CLOUD).dynamodb.config.requestHandler;
  #lease: Promise<Lease> | undefined;
  #closing: Promise<unknown> = Promise.resolve();
  #wantedUntil = 0;
  #onlyAttaches = false;

  constructor(stateDir: string) {
    this.#stateDir = stateDir;
  }

  /** A connection that outlasts the clouds behind it: each request is readdressed to the cloud of the moment. */
  connect(job: Job): Connection {
    const usage: CloudConnection["usage"] = (executionArn) => this.#use((cloud) => cloud.usage(executionArn));
    const handle: Handler["handle"] = (request, options) =>
      this.#use(({ endpoint, credentials }) => {
        const authorization = request.headers.authorization.replace(
          ANY_CLOUD.credentials.accessKeyId,
          credentials.accessKeyId,
        );
        return this.#http.handle(
          { ...request, port: Number(new URL(endpoint).port), headers: { ...request.headers, authorization } },
          options,
        );
      });
    const clients = createClients(ANY_CLOUD, { handle });
    return { ...localConnection({ ...ANY_CLOUD, usage, close: () => this.release() }, job), clients };
  }

  /** Leaves the folder to a cloud of this process, from now until that has started. */
  async makeWayFor(start: () => Promise<EmbeddedCloud>): Promise<EmbeddedCloud> {
    this.#onlyAttaches = true;
    // Not awaited: a view that is on its way to the folder gets there only once the cloud has started.
    void this.release();
    try {
      return await start();
    } finally {
      this.#onlyAttaches = false;
    }
  }

  /** Lets go of the folder once the requests in flight are answered. */
  async release(): Promise<void> {
    const lease = await this.#lease?.catch(() => undefined);
    if (lease) this.#end(lease);
    await this.#closing;
  }

  async #use<Result>(request: (cloud: CloudConnection) => Promise<Result>): Promise<Result> {
    for (;;) {
      this.#lease ??= this.#take().catch((error) => {
        this.#lease = undefined;
        throw error;
      });
      const lease = await this.#lease;
      if (lease.isStandIn && this.#hasRuns()) this.#end(lease);
      if (lease.isOver) continue;
      if (isOwn(lease.cloud)) lease.timer.refresh();
      const answer = request(lease.cloud);
      lease.requests.add(answer);
      return answer.finally(() => lease.requests.delete(answer));
    }
  }

  async #take(): Promise<Lease> {
    const isStandIn = !this.#hasRuns();
    const cloud = await (isStandIn ? startCloud() : this.#reach());
    if (isStandIn) await (cloud as EmbeddedCloud).createTable(LOCAL_TABLE);
    const timer = setTimeout(() => this.#end(lease), isOwn(cloud) ? LEASE_MS.idle : LEASE_MS.attached);
    const lease: Lease = { cloud, requests: new Set(), isStandIn, timer, isOver: false };
    return lease;
  }

  async #reach(): Promise<CloudConnection> {
    for (; this.#onlyAttaches || performance.now() < this.#wantedUntil; await pause(ATTACH_RETRY_MS)) {
      const attached = await attachCloud(this.#stateDir);
      if (attached) return attached;
    }
    const onWanted = (): void => {
      this.#wantedUntil = performance.now() + HANDOVER_MS;
      void this.release();
    };
    return reachCloud({ stateDir: this.#stateDir, onWanted });
  }

  #end(lease: Lease): void {
    if (lease.isOver) return;
    lease.isOver = true;
    clearTimeout(lease.timer);
    this.#lease = undefined;
    const closed = Promise.allSettled(lease.requests).then(() => lease.cloud.close());
    this.#closing = Promise.allSettled([this.#closing, closed]).then(() => {});
  }

  #hasRuns(): boolean {
    return mayHaveRuns({ options: {}, stateDir: this.#stateDir });
  }
}
