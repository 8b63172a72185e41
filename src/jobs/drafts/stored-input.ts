import { createHash, randomUUID } from "node:crypto";
import { extname } from "node:path";
import type { Blobs } from "../../blobs/blobs.ts";
import { writeBlob } from "../../blobs/write-blob.ts";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { formatOfPath } from "../../connectors/formats/table-format.ts";
import { requestPublic, withoutUrl } from "../../http/public-http.ts";
import type { Input } from "../../ledger/jobs/job-record.ts";
import type { Ledger } from "../../ledger/ledger.ts";
import { chunksOf } from "../../ledger/service/chunks.ts";
import { servedPrefix } from "../../ledger/service/served-prefix.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { tooLarge } from "../../problems/too-large.ts";

type Bytes = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
export type StoredInput = Input & { blobKey: string };

/** Of a file that is streamed: a raw upload, or one from `input_url`. */
export const MAX_FILE_BYTES = 2_000_000_000;
/** File systems allow 255 bytes, and a character takes up to four. */
const MAX_NAME_CHARACTERS = 60;

/** A caller's name for a file, made safe to use as one. Its extension picks the format, else `mediaType` does. */
export function fileName(given: string, mediaType = ""): string {
  const last = [...(given.split(/[/\\]/).at(-1) ?? "")].slice(-MAX_NAME_CHARACTERS).join("");
  const name = last.replace(/[\p{C}<>:"|?*]/gu, "_").replace(/^\.+/, "") || "input";
  if (formatOfPath(name) || !/json/i.test(mediaType)) return name;
  return `${name.slice(0, name.length - extname(name).length)}.json`;
}

export async function storeFile(
  blobs: Blobs,
  job: string,
  name: string,
  bytes: Bytes,
): Promise<StoredInput & { sha256: string }> {
  const blobKey = newFileKey(job);
  const digest = createHash("sha256");
  async function* counted(): AsyncGenerator<Uint8Array> {
    let size = 0;
    for await (const chunk of bytes) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw fileTooLarge();
      digest.update(chunk);
      yield chunk;
    }
  }
  await writeBlob(await blobs.create(blobKey), counted());
  return { name, blobKey, sha256: digest.digest("hex") };
}

export function fileTooLarge(): RowmillError {
  return tooLarge("The file", MAX_FILE_BYTES, "split it into several jobs");
}

export function isStored(input: Input): input is StoredInput {
  return input.blobKey !== undefined;
}

/** To be read straight from its blob, and known by its own name. */
export async function inputFileOf(blobs: Blobs, { name, blobKey }: StoredInput): Promise<InputFile> {
  return { name, path: await blobs.path(blobKey) };
}

/** Stores an input's chunks, or the first `most` of them, as one file. */
export async function joinChunks(
  { db, blobs }: Ledger,
  job: string,
  input: Input,
  most?: number,
): Promise<StoredInput> {
  const chunks = (await chunksOf(db, job, input.chunks?.number ?? 0)).slice(0, most);
  async function* lines(): AsyncGenerator<Buffer> {
    for (const { blob_key } of chunks) yield blobs.get(blob_key);
  }
  const blobKey = newFileKey(job);
  await writeBlob(await blobs.create(blobKey), lines());
  return { ...input, blobKey };
}

export async function fetchFile(
  blobs: Blobs,
  job: string,
  { url = "", name }: Input,
  options: { allowPrivate: boolean; signal: AbortSignal },
): Promise<StoredInput> {
  try {
    const reply = await requestPublic(url, options);
    if (reply.statusCode !== 200) {
      await reply.body.dump();
      const cause = [401, 403].includes(reply.statusCode) ? "so the file is private" : "so there is no file to read";
      throw new RowmillError(
        "dead_url",
        `The URL answered ${reply.statusCode}, ${cause}. It must open without a login.`,
      );
    }
    return await storeFile(blobs, job, fileName(name, String(reply.headers["content-type"])), reply.body);
  } catch (error) {
    const { message } = withoutUrl(error as Error);
    throw new RowmillError(error instanceof RowmillError ? error.code : "dead_url", `input_url: ${message}`);
  }
}

function newFileKey(job: string): string {
  return `${servedPrefix(job)}file-${randomUUID()}`;
}
