// The examples keep files at a location: a local path, or an s3://bucket/key URL.
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { GetObjectCommand, PutObjectCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";

// LocalStack has no host name for each bucket.
const s3 = new S3Client({ forcePathStyle: process.env.AWS_ENDPOINT_URL !== undefined });

function inS3(location: string): { Bucket: string; Key: string } | undefined {
  const [, Bucket, Key = ""] = /^s3:\/\/([^/]+)\/?(.*)$/s.exec(location) ?? [];
  return Bucket === undefined ? undefined : { Bucket, Key };
}

/** The location of something in a folder, whether or not the folder ends in a slash. */
export function within(folder: string, ...names: string[]): string {
  return [folder.replace(/\/$/, ""), ...names].join("/");
}

/** A file's bytes. */
export async function read(location: string): Promise<Uint8Array> {
  const object = inS3(location);
  if (!object) return readFile(location);
  const { Body } = await s3.send(new GetObjectCommand(object));
  return (await Body?.transformToByteArray()) ?? new Uint8Array();
}

/** Creates or replaces a file. */
export async function write(location: string, body: string | Uint8Array): Promise<void> {
  const object = inS3(location);
  if (object) {
    await s3.send(new PutObjectCommand({ ...object, Body: body }));
  } else {
    await mkdir(dirname(location), { recursive: true });
    await writeFile(location, body);
  }
}

/** The names of the files under a folder, at any depth, sorted. */
export async function list(folder: string): Promise<string[]> {
  const prefix = inS3(within(folder, ""));
  if (!prefix) {
    const entries = await readdir(folder, { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile());
    return files.map((file) => relative(folder, join(file.parentPath, file.name))).sort();
  }
  const names: string[] = [];
  for await (const page of paginateListObjectsV2({ client: s3 }, { Bucket: prefix.Bucket, Prefix: prefix.Key })) {
    for (const { Key } of page.Contents ?? []) {
      // The S3 console shows a folder by storing an empty object whose key ends in a slash.
      if (Key && !Key.endsWith("/")) names.push(Key.slice(prefix.Key.length));
    }
  }
  return names;
}
