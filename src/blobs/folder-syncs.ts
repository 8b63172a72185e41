import { open } from "node:fs/promises";

/** Makes renames durable. All callers that arrive while a folder is being synced share the one sync after it. */
export class FolderSyncs {
  readonly #syncs = new Map<string, { done: Promise<void>; started: boolean }>();

  sync(folder: string): Promise<void> {
    const latest = this.#syncs.get(folder);
    // One that has started may have missed the caller's rename.
    if (latest && !latest.started) return latest.done;
    const run = async (): Promise<void> => {
      next.started = true;
      try {
        await syncFolder(folder);
      } finally {
        if (this.#syncs.get(folder) === next) this.#syncs.delete(folder);
      }
    };
    const next = { done: (latest?.done ?? Promise.resolve()).then(run, run), started: false };
    this.#syncs.set(folder, next);
    return next.done;
  }
}

export async function syncFolder(folder: string): Promise<void> {
  if (process.platform === "win32") return;
  const handle = await open(folder, "r");
  try {
    await handle.sync();
  } catch (error) {
    // Some network file systems cannot sync a folder.
    if (!["EINVAL", "ENOTSUP"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    await handle.close();
  }
}
