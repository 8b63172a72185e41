import { randomUUID } from "node:crypto";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { DraftFile } from "./draft-file.ts";

interface Copy {
  path: string;
  bytes: number;
  usedAtMs: number;
}

interface CopyLimits {
  maxBytes: number;
  /** How long a caller has to open a path that it was given. */
  graceMs: number;
}

const DEFAULT_LIMITS: CopyLimits = { maxBytes: 1024 ** 3, graceMs: 10_000 };
/** Counting each file as at least this bounds their number too. */
const MIN_COPY_BYTES = 64 * 1024;
const FOLDER_PREFIX = "rowmill-copies-";

let folder: string | undefined;

/** This process's private folder for copies. It goes when the process ends or, after a kill, when the next starts. */
export function copiesFolder(): string {
  if (folder) return folder;
  for (const name of readdirSync(tmpdir())) {
    if (name.startsWith(FOLDER_PREFIX) && hasEnded(Number.parseInt(name.slice(FOLDER_PREFIX.length), 10))) {
      rm(join(tmpdir(), name), { recursive: true, force: true }).catch(() => {});
    }
  }
  const made = mkdtempSync(join(tmpdir(), `${FOLDER_PREFIX}${process.pid}-`));
  process.once("exit", () => rmSync(made, { recursive: true, force: true }));
  folder = made;
  return made;
}

function hasEnded(processId: number): boolean {
  try {
    return !process.kill(processId, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** Local copies of remote blobs. The least recently used go first. */
export class LocalCopies {
  readonly #copies = new Map<string, Copy>();
  readonly #limits: CopyLimits;
  #bytes = 0;

  constructor(limits: CopyLimits = DEFAULT_LIMITS) {
    this.#limits = limits;
  }

  path(key: string): string | undefined {
    const copy = this.#copies.get(key);
    if (!copy) return undefined;
    this.#copies.delete(key);
    this.#copies.set(key, { ...copy, usedAtMs: Date.now() });
    return copy.path;
  }

  /** Takes over a closed draft. */
  async keep(key: string, draft: DraftFile): Promise<string> {
    const path = this.#copies.get(key)?.path ?? join(copiesFolder(), randomUUID());
    await draft.moveTo(path);
    const bytes = Math.max(draft.bytes, MIN_COPY_BYTES);
    this.#forget(key);
    this.#copies.set(key, { path, bytes, usedAtMs: Date.now() });
    this.#bytes += bytes;
    for (const [oldest, { usedAtMs }] of this.#copies) {
      if (this.#bytes <= this.#limits.maxBytes || oldest === key || Date.now() - usedAtMs < this.#limits.graceMs) break;
      await this.drop(oldest);
    }
    return path;
  }

  async drop(key: string): Promise<void> {
    const copy = this.#forget(key);
    if (copy) await rm(copy.path, { force: true });
  }

  #forget(key: string): Copy | undefined {
    const copy = this.#copies.get(key);
    this.#copies.delete(key);
    this.#bytes -= copy?.bytes ?? 0;
    return copy;
  }
}
