import { createHash } from "node:crypto";
import { job, stage } from "stepline";
import { z } from "zod";
import { read, write } from "../files.ts";

/** The `detail` of S3's "Object Created" event, in which the key is URL-encoded. */
const Upload = z
  .object({ bucket: z.object({ name: z.string() }), object: z.object({ key: z.string() }) })
  .transform(({ bucket, object }) => ({
    bucket: bucket.name,
    key: decodeURIComponent(object.key.replaceAll("+", " ")),
  }));
type Upload = z.infer<typeof Upload>;

const fingerprint = stage.extract("fingerprint", async ({ bucket, key }: Upload) => {
  const bytes = await read(`s3://${bucket}/${key}`);
  return { bucket, key, bytes: bytes.length, sha256: createHash("sha256").update(bytes).digest("hex") };
});

const writeReceipt = stage.load("writeReceipt", async (receipt: Upload & { bytes: number; sha256: string }) => {
  await write(`s3://${receipt.bucket}/receipts/${receipt.key}.json`, JSON.stringify(receipt));
  return receipt;
});

/** Writes a receipt, with size and checksum, for a file that was uploaded. */
export default job("s3-upload", fingerprint.withRetry().pipe(writeReceipt.withRetry()), { input: Upload });
