import { createHash, randomUUID } from "node:crypto";
import { link, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Counts } from "../../client/prices.ts";
import { AwsError, unknownOperation } from "./faults.ts";
import type { AwsResponse } from "./types.ts";

/** The parts of an S3 request that the embedded cloud reads. */
export type BlobRequest = {
  readonly Bucket: string;
  readonly Key: string;
  readonly Body: Uint8Array;
  readonly Range: string | undefined;
  readonly IfNoneMatch: string | undefined;
};

/** S3's PutObject and GetObject, on a folder. Every bucket exists. */
export class Blobs {
  readonly #directory: string;
  readonly #incoming: string;
  #prepared: Promise<unknown> | undefined;

  constructor(directory: string) {
    this.#directory = directory;
    this.#incoming = join(directory, "incoming");
  }

  /** Serves one request and adds its cost to `counts`. */
  async handle(operation: string, request: BlobRequest, counts: Counts): Promise<AwsResponse> {
    const file = join(this.#directory, createHash("sha256").update(`${request.Bucket}/${request.Key}`).digest("hex"));
    if (operation === "PutObject") {
      counts.blobPuts++;
      return this.#put(file, request);
    }
    if (operation !== "GetObject") unknownOperation("S3", operation);
    counts.blobGets++;
    const body = await readFile(file).catch((error: NodeJS.ErrnoException) => {
      throw error.code === "ENOENT" ? new AwsError("NoSuchKey", "The specified key does not exist.", 404) : error;
    });
    return request.Range === undefined ? { status: 200, headers: {}, body } : slice(body, request.Range);
  }

  /** An object appears whole or not at all, even if the process is killed. */
  async #put(file: string, { Body, IfNoneMatch }: BlobRequest): Promise<AwsResponse> {
    this.#prepared ??= rm(this.#incoming, { recursive: true, force: true }).then(() =>
      mkdir(this.#incoming, { recursive: true }),
    );
    await this.#prepared;
    const partial = join(this.#incoming, randomUUID());
    try {
      await writeFile(partial, Body);
      await (IfNoneMatch === "*" ? link : rename)(partial, file);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
      throw new AwsError("PreconditionFailed", "At least one of the pre-conditions you specified did not hold", 412);
    } finally {
      await rm(partial, { force: true });
    }
    return { status: 200, headers: {}, body: "" };
  }
}

function slice(body: Buffer, range: string): AwsResponse {
  const [, from, to] = /^bytes=(\d+)-(\d*)$/.exec(range) ?? unknownOperation("S3", `the range ${range}`);
  const first = Number(from);
  const last = Math.min(to ? Number(to) : Infinity, body.length - 1);
  if (first > last) throw new AwsError("InvalidRange", "The requested range is not satisfiable", 416);
  return {
    status: 206,
    headers: { "content-range": `bytes ${first}-${last}/${body.length}` },
    body: body.subarray(first, last + 1),
  };
}
