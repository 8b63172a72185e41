import { hash, randomBytes } from "node:crypto";
import { type FileHandle, open } from "node:fs/promises";
import { dirname, relative, sep } from "node:path";
import { BlobRanges } from "../../../blobs/blob-ranges.ts";
import type { Blobs } from "../../../blobs/blobs.ts";
import { isSummed, summedName } from "../../../blobs/checksums.ts";
import { DamagedBlob } from "../../../blobs/damaged-blob.ts";
import { isPath } from "../../../definition/places.ts";
import { jobHash } from "../../../ledger/jobs/job-lock.ts";
import { advise } from "../../../problems/remedies.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import type { JobResults } from "../job-results.ts";
import type { OutputContext } from "../output-context.ts";
import { FeedEdition } from "./feed-edition.ts";

const NUMBER_DIGITS = 10;
const CHECKED_AT_ONCE_BYTES = 2 ** 20;

/** The blobs of all a job's feeds. They cannot be made again, so they go only with the job. */
export function feedsPrefix(jobName: string): string {
  return `feeds/${jobHash(jobName)}/`;
}

/**
 * The editions of one feed, as blobs `feeds/<job>/<feed>/<number>-<random>`. An edition is durable before
 * the one before it is removed, and before any of it is published, so a crash loses no live value.
 */
export class FeedHistory {
  readonly #blobs: Blobs;
  readonly #prefix: string;
  readonly #path: string;

  constructor({ blobs, folder }: OutputContext, { name, job }: JobResults, path: string) {
    // The path is relative so that a project which is moved keeps its history.
    const base = folder ?? (job.input && isPath(job.input) ? dirname(job.input) : undefined);
    const feed = base ? relative(base, path).replaceAll(sep, "/") : path;
    this.#blobs = blobs;
    this.#path = path;
    this.#prefix = `${feedsPrefix(name)}${hash("sha256", feed).slice(0, 32)}/`;
  }

  /** The caller closes it. Throws `feed_history_damaged` if it is not as it was stored. */
  async newest(): Promise<FeedEdition | undefined> {
    for (let tried: string | undefined; ; ) {
      const key = (await this.#keys()).at(-1);
      if (key === undefined) return undefined;
      try {
        return await this.#open(key);
      } catch (error) {
        // Another export may have replaced it just now.
        if (key === tried)
          throw error instanceof DamagedBlob || error instanceof SyntaxError ? this.#damaged(key) : error;
        tried = key;
      }
    }
  }

  /** Adds nothing if `lines` throws. */
  async add(lines: AsyncIterable<string>): Promise<void> {
    const older = await this.#keys();
    const number = Number.parseInt(older.at(-1)?.slice(this.#prefix.length) ?? "0", 10) + 1;
    const name = `${String(number).padStart(NUMBER_DIGITS, "0")}-${randomBytes(6).toString("hex")}`;
    const writer = await this.#blobs.create(this.#prefix + summedName(name));
    try {
      for await (const text of lines) await writer.write([Buffer.from(text)]);
      await writer.finish();
    } finally {
      await writer.discard();
    }
    for (const key of older) await this.#blobs.remove(key);
  }

  async #open(key: string): Promise<FeedEdition> {
    const ranges = new BlobRanges(this.#blobs);
    let file: FileHandle | undefined;
    try {
      const bytes = await ranges.bytesOf(key);
      for (let at = 0; at < bytes; at += CHECKED_AT_ONCE_BYTES)
        await ranges.read(key, at, Math.min(CHECKED_AT_ONCE_BYTES, bytes - at), () => {});
      file = await open(await this.#blobs.path(key));
      const edition = new FeedEdition(file, bytes);
      // Format 1 stored no checksums, so all that can be asked of its editions is that they parse.
      if (!isSummed(key)) for await (const _ of edition.products());
      return edition;
    } catch (error) {
      await file?.close();
      throw error;
    } finally {
      ranges.close();
    }
  }

  #damaged(key: string): RowmillError {
    const fact = `The feed ${this.#path} was left as it was, because the ledger's file blobs/${key} is damaged. Put it back from a backup, or else rows with no result lose their last good values.`;
    return new RowmillError("feed_history_damaged", advise(fact, "allow_shrink"));
  }

  async #keys(): Promise<string[]> {
    const keys: string[] = [];
    for await (const { key } of this.#blobs.list(this.#prefix)) keys.push(key);
    return keys.sort();
  }
}
