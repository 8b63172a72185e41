import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { BlobEntry, Blobs, BlobWriter } from "./blobs.ts";
import { CheckedBlobs } from "./checked-blobs.ts";
import { FolderBlobs } from "./folder-blobs.ts";
import { writeBlob } from "./write-blob.ts";

/** Reads through to a ledger's blobs, and keeps what is written in a private folder, for a command that stores nothing. */
export class ScratchBlobs implements Blobs {
  readonly #ledger: Blobs;
  readonly #written = new Set<string>();
  #folder: Promise<string> | undefined;

  constructor(ledger: Blobs) {
    this.#ledger = ledger;
  }

  async create(key: string): Promise<BlobWriter> {
    this.#written.add(key);
    return (await this.#holderOf(key)).create(key);
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    // Copies of local images are read only to be sent.
    if (!key.startsWith("images/")) await writeBlob(await this.create(key), [bytes]);
  }

  async get(key: string): Promise<Buffer> {
    return (await this.#holderOf(key)).get(key);
  }

  async path(key: string): Promise<string> {
    return (await this.#holderOf(key)).path(key);
  }

  list(prefix: string): AsyncIterable<BlobEntry> {
    return this.#ledger.list(prefix);
  }

  /** `discard` does that. */
  async remove(): Promise<void> {}

  async discard(): Promise<void> {
    if (this.#folder) await rm(await this.#folder, { recursive: true, force: true });
  }

  async #holderOf(key: string): Promise<Blobs> {
    if (!this.#written.has(key)) return this.#ledger;
    this.#folder ??= mkdtemp(join(tmpdir(), "rowmill-check-"));
    return new CheckedBlobs(new FolderBlobs(await this.#folder));
  }
}
