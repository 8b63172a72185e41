import { createReadStream, statSync } from "node:fs";
import { link } from "node:fs/promises";
import { join } from "node:path";
import { DraftFile, inFolder, SEALED_MODE } from "../blobs/draft-file.ts";
import type { S3Bucket } from "../blobs/s3-bucket.ts";
import { writeBlob } from "../blobs/write-blob.ts";
import type { MediaFile } from "./media-file.ts";

/** Where published files go. Each appears whole or not at all. */
interface MediaStore {
  has(file: MediaFile): Promise<boolean>;
  /** `content` is the bytes, or the path of a blob. */
  add(file: MediaFile, content: Buffer | string): Promise<void>;
}

const WRITABLE = 0o222;

/** Nothing here is synced: a copy that a power cut leaves short has the wrong size, and is published again. */
export function folderStore(folder: string): MediaStore {
  return {
    has: async ({ name, bytes }) => statSync(join(folder, name), { throwIfNoEntry: false })?.size === bytes,
    async add({ name }: MediaFile, content: Buffer | string): Promise<void> {
      const path = join(folder, name);
      if (typeof content === "string" && (await linked(content, path))) return;
      const draft = await DraftFile.open(folder, 0o666);
      await writeBlob(
        draft.asWriter(() => draft.close("unsynced").then(() => draft.moveTo(path))),
        typeof content === "string" ? createReadStream(content, { highWaterMark: 2 ** 20 }) : [content],
      );
    },
  };
}

/** False on another disk, on one without links, and where the link would let an editor write to the original. */
async function linked(original: string, path: string): Promise<boolean> {
  if (SEALED_MODE & WRITABLE) return false;
  return inFolder(path, () => link(original, path)).then(
    () => true,
    () => false,
  );
}

export function bucketStore(bucket: S3Bucket): MediaStore {
  // Listing by a name's first two digits takes a few hundred calls where asking for each name takes one a file.
  const listings = new Map<string, Promise<Set<bigint>>>();
  const hashOf = (name: string): bigint => BigInt(`0x${/^[\da-f]{32}(?=\.\w+$)/.exec(name)?.[0] ?? 0}`);

  async function list(digits: string): Promise<Set<bigint>> {
    const hashes = new Set<bigint>();
    try {
      for await (const { key } of bucket.list(digits)) hashes.add(hashOf(key));
    } catch (error) {
      listings.delete(digits);
      throw error;
    }
    return hashes;
  }

  function neighbours(name: string): Promise<Set<bigint>> {
    const digits = name.slice(0, 2);
    const listing = listings.get(digits) ?? list(digits);
    listings.set(digits, listing);
    return listing;
  }

  return {
    has: async ({ name }) => (await neighbours(name)).has(hashOf(name)),
    async add({ name, bytes, mediaType }: MediaFile, content: Buffer | string): Promise<void> {
      const headers = { "content-type": mediaType, "cache-control": "public, max-age=31536000, immutable" };
      await bucket.put(name, typeof content === "string" ? { path: content, bytes } : content, headers);
      (await neighbours(name)).add(hashOf(name));
    },
  };
}
