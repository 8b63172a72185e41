import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { InputFile } from "./input-file.ts";

export interface TemporaryFile extends InputFile {
  remove(): void;
}

const folders = new Set<string>();

function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
  if (folders.delete(folder) && folders.size === 0) process.off("exit", removeAll);
}

function removeAll(): void {
  for (const folder of folders) removeFolder(folder);
}

/** Readers look at a file's start, and some at its end, before they read it. So a stream is stored first, for this user alone. */
export async function temporaryFile(name: string, bytes: AsyncIterable<Uint8Array>): Promise<TemporaryFile> {
  const folder = mkdtempSync(join(tmpdir(), "rowmill-input-"));
  if (folders.add(folder).size === 1) process.on("exit", removeAll);
  const file = { name, path: join(folder, "rows"), remove: () => removeFolder(folder) };
  await pipeline(bytes, createWriteStream(file.path)).catch((error: unknown) => {
    file.remove();
    throw error;
  });
  return file;
}
