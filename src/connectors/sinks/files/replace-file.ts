import { hash, randomBytes } from "node:crypto";
import { type FileHandle, mkdir, open, readdir, rename, rm, stat } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { syncFolder } from "../../../blobs/folder-syncs.ts";
import { ByteSpool } from "../../../threads/byte-spool.ts";
import { TaskGroup } from "../../../threads/task-group.ts";
import { realTarget } from "./same-file.ts";
import { ContentDigest } from "./written-files.ts";

const HOST = hash("sha256", hostname()).slice(0, 8);
const DRAFT_NAME = /^\.rowmill-([0-9a-f]{8})-(\d+)-[0-9a-f]{12}\.tmp$/;
/** Another machine's process cannot be asked after. Its draft is abandoned once it has lain untouched this long. */
const ABANDONED_MS = 24 * 60 * 60 * 1000;
const WRITE_BYTES = 400_000;
/** A sync is started this often, so that the last one has little left to do. */
const SYNC_EVERY_BYTES = 32 * 1024 * 1024;

const ownDrafts = new Set<string>();

/**
 * Swaps in a whole, durable file, or leaves the old one as it was. A link is written through, and a mode is kept.
 * `beforeSwap` is the last to see the old file, and is given the `ContentDigest` of the new one.
 */
export async function replaceFile(
  path: string,
  content: AsyncIterable<Uint8Array | string>,
  beforeSwap?: (target: string, digest: string) => Promise<void>,
): Promise<void> {
  const target = realTarget(path);
  const folder = dirname(target);
  await mkdir(folder, { recursive: true });
  await removeAbandonedDrafts(folder);
  const name = `.rowmill-${HOST}-${process.pid}-${randomBytes(6).toString("hex")}.tmp`;
  const draft = join(folder, name);
  const old = await stat(target).catch(() => undefined);
  ownDrafts.add(name);
  try {
    const file = await open(draft, "wx");
    // Some mounted file systems have no modes.
    if (old) await file.chmod(old.mode).catch(() => {});
    const digest = await writeAll(file, content).finally(() => file.close());
    await beforeSwap?.(target, digest);
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
    ownDrafts.delete(name);
  }
  await syncFolder(folder);
}

/** Two buffers take turns, so that one is filled while the other is written. */
async function writeAll(file: FileHandle, content: AsyncIterable<Uint8Array | string>): Promise<string> {
  const digest = new ContentDigest();
  let [spool, spare] = [new ByteSpool(new Uint8Array()), new ByteSpool(new Uint8Array())];
  const [writes, syncs] = [new TaskGroup(1), new TaskGroup(1)];
  let unsyncedBytes = 0;

  async function flush(): Promise<void> {
    const bytes = spool.since();
    digest.add(bytes);
    await writes.add(() => file.appendFile(bytes));
    [spool, spare] = [spare, spool];
    spool.length = 0;
    unsyncedBytes += bytes.length;
    if (unsyncedBytes < SYNC_EVERY_BYTES) return;
    unsyncedBytes = 0;
    await syncs.add(() => file.datasync());
  }

  try {
    for await (const piece of content) {
      if (typeof piece === "string") spool.write(piece);
      else spool.append(piece);
      if (spool.length >= WRITE_BYTES) await flush();
    }
    await flush();
  } finally {
    await Promise.all([writes.finish(), syncs.finish()]);
  }
  await file.sync();
  return digest.text;
}

async function removeAbandonedDrafts(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const [, host, pid] = DRAFT_NAME.exec(name) ?? [];
    if (pid === undefined || ownDrafts.has(name)) continue;
    const path = join(folder, name);
    // In a container, every run has the same process id.
    const writerIsGone = host === HOST && (Number(pid) === process.pid || !isRunning(Number(pid)));
    try {
      if (writerIsGone || Date.now() - (await stat(path)).mtimeMs > ABANDONED_MS) await rm(path);
    } catch {
      // Its writer has just finished, or it is another user's.
    }
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
