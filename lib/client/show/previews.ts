import type { Blobs, Ref } from "../../store/blobs.ts";
import { MARK } from "../../store/encoding.ts";
import { PREVIEW_LENGTH } from "../../store/entries.ts";
import { callAws } from "../../store/fault.ts";
import type { Target } from "../deployment.ts";
import type { Preview } from "../detail.ts";

const PREVIEW_BYTES = 2000;

/** A stage may pass a `StageError` on as a value, and HTTP clients keep credentials in an error's fields. */
function beforeErrorFields(text: string): string {
  const error = text.indexOf(`{"${MARK}":["StageError",`);
  const fields = error < 0 ? -1 : text.indexOf('"fields":', error);
  return fields < 0 ? text : text.slice(0, fields);
}

/** Whole JSON, less the fields of the errors in it. */
export function withoutErrorFields(json: string): string {
  if (beforeErrorFields(json) === json) return json;
  return JSON.stringify(JSON.parse(json), (key, value) =>
    key === MARK && value[0] === "StageError" ? [value[0], { ...value[1], fields: {} }] : value,
  );
}

function previewOf(start: Uint8Array, bytes: number): Preview {
  // Streaming holds back a character that the cut has split.
  const decoded = new TextDecoder().decode(start, { stream: true });
  const text = beforeErrorFields(decoded);
  return { text, truncated: start.length < bytes || text !== decoded, bytes };
}

/** The input that an entry remembers, which is only its start. */
export function inputPreview(start: string): Preview {
  const text = beforeErrorFields(start);
  return { text, truncated: start.length >= PREVIEW_LENGTH || text !== start };
}

/** The start of some JSON. */
export function textPreview(json: string): Preview {
  const bytes = Buffer.from(json);
  return previewOf(bytes.subarray(0, PREVIEW_BYTES), bytes.length);
}

/** The start of a stored value. Of one in S3, no more than that is read. */
export async function valuePreview({ clients }: Target, blobs: Blobs, ref: Ref): Promise<Preview> {
  if (!("blob" in ref)) return textPreview(await blobs.loadText(ref));
  const [client, { GetObjectCommand }] = await Promise.all([clients.s3(), import("../../store/sdk/s3.ts")]);
  const location = blobs.locate(ref.blob);
  const sent = client.send(new GetObjectCommand({ ...location, Range: `bytes=0-${PREVIEW_BYTES - 1}` }));
  const { Body, ContentRange } = (await callAws(`read bucket ${location.Bucket}`, sent, "NoSuchKey")) ?? {};
  // A lost value must not hide the rest of the run.
  if (!Body) return { text: "", truncated: true };
  const start = await Body.transformToByteArray();
  return previewOf(start, Number(ContentRange?.split("/")[1] ?? start.length));
}
