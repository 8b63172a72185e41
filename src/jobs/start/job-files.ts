import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { fileDigest } from "../../connectors/sources/file-stamp.ts";
import { type JobFiles, MAX_NAMED_FILE_BYTES } from "../../definition/resolve/file-reader.ts";
import { isInside } from "../../media/local-image.ts";
import { formatCount } from "../../problems/format-amounts.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";

export const NO_FILES: JobFiles = {
  has: () => false,
  find: (name) =>
    Promise.reject(
      new RowmillError("local_file_refused", `No file is read here. Give what ${name} holds in its place.`),
    ),
};

/** The files in a job's folder. A job file from someone else must not be able to send just any file of this machine. */
export class FolderFiles implements JobFiles {
  /** Of those that were found, each from before it was read, by its path from the folder. */
  readonly digests = new Map<string, string | undefined>();
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  has(name: string): boolean {
    try {
      const path = this.#pathOf(name);
      return isInside(this.#folder, path) && statSync(path).isFile();
    } catch {
      return false;
    }
  }

  async find(name: string): Promise<InputFile> {
    const wanted = this.#pathOf(name);
    const path = this.#checked(name, wanted);
    const key = relative(this.#folder, wanted);
    if (!this.digests.has(key)) this.digests.set(key, await fileDigest(path));
    return { path, name };
  }

  /** Jobs that were written on Windows use backslashes. */
  #pathOf(name: string): string {
    return resolve(this.#folder, name.replaceAll("\\", "/"));
  }

  #checked(name: string, wanted: string): string {
    const folder = this.#folder;
    const outside = new RowmillError(
      "file_outside_folder",
      `${name} is outside the job's folder, ${folder}. Move it there.`,
    );
    try {
      const path = realpathSync.native(wanted);
      if (!isInside(realpathSync.native(folder), path)) throw outside;
      const stats = statSync(path);
      if (!stats.isFile())
        throw new RowmillError("not_a_file", `${name} is a folder, a pipe or a device. Name a file.`);
      if (stats.size > MAX_NAMED_FILE_BYTES) {
        const fact = `${name} has ${formatCount(stats.size)} bytes, and the limit is ${formatCount(MAX_NAMED_FILE_BYTES)}.`;
        throw new RowmillError("file_too_large", `${fact} Shorten it, or join its rows to the input.`);
      }
      accessSync(path, constants.R_OK);
      return path;
    } catch (error) {
      if (error instanceof RowmillError) throw error;
      // The same answer as for a file that exists, so that a job cannot find out what is outside.
      if (!isInside(folder, wanted)) throw outside;
      if ((error as NodeJS.ErrnoException).code === "EACCES")
        throw new RowmillError("file_unreadable", `${name} cannot be read. Check its permissions.`);
      throw new RowmillError("file_not_found", `There is no file ${name} in ${folder}. Check its name.`);
    }
  }
}
