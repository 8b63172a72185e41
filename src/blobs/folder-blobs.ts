import { readdir, readFile, stat, unlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { BlobEntry, Blobs, BlobWriter } from "./blobs.ts";
import { checkedKey } from "./checked-key.ts";
import { DraftFile } from "./draft-file.ts";
import { FolderSyncs } from "./folder-syncs.ts";
import { unlessMissing } from "./unless-missing.ts";
import { writeBlob } from "./write-blob.ts";

const STATS_AT_ONCE = 64;
const MAX_KNOWN_FOLDERS = 10_000;

/** Blobs as files. What a killed writer leaves is under `tmp/`. */
export class FolderBlobs implements Blobs {
  readonly #root: string;
  readonly #syncs = new FolderSyncs();
  /** Folders whose own entry in their parent is known to be durable. */
  readonly #anchored = new Set<string>();

  constructor(root: string) {
    this.#root = resolve(root);
  }

  async create(key: string): Promise<BlobWriter> {
    const path = await this.path(key);
    const draft = await DraftFile.open(join(this.#root, "tmp"));
    return draft.asWriter(async () => {
      await draft.close("synced");
      await draft.moveTo(path);
      await Promise.all([this.#syncs.sync(dirname(path)), this.#anchor(dirname(path))]);
    });
  }

  async put(key: string, bytes: Uint8Array, onCopied?: () => void): Promise<void> {
    function* content(): Generator<Uint8Array> {
      yield bytes;
      onCopied?.();
    }
    await writeBlob(await this.create(key), content());
  }

  async get(key: string): Promise<Buffer> {
    return readFile(await this.path(key));
  }

  async path(key: string): Promise<string> {
    return join(this.#root, checkedKey(key));
  }

  async *list(prefix: string): AsyncGenerator<BlobEntry> {
    const folder = prefix === "" ? this.#root : await this.path(prefix);
    const names = (await unlessMissing(readdir(folder))) ?? [];
    for (let start = 0; start < names.length; start += STATS_AT_ONCE) {
      const some = names.slice(start, start + STATS_AT_ONCE);
      const found = await Promise.all(some.map((name) => unlessMissing(stat(join(folder, name)))));
      for (const [index, stats] of found.entries()) {
        const key = `${prefix}${some[index]}`;
        if (stats?.isDirectory()) yield* this.list(`${key}/`);
        else if (stats) yield { key, bytes: stats.size, storedAtMs: stats.mtimeMs };
      }
    }
  }

  async remove(key: string): Promise<void> {
    await unlessMissing(unlink(await this.path(key)));
  }

  async #anchor(folder: string): Promise<void> {
    if (this.#anchored.has(folder)) return;
    const parent = dirname(folder);
    await Promise.all([this.#syncs.sync(parent), folder !== this.#root && this.#anchor(parent)]);
    if (this.#anchored.size >= MAX_KNOWN_FOLDERS) this.#anchored.clear();
    this.#anchored.add(folder);
  }
}
