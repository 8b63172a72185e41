import { readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { excerpt } from "../definition/template-error.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { describeMedia } from "./describe-media.ts";
import type { MediaFile } from "./media-file.ts";

export interface LocalImage {
  file: MediaFile;
  /** Absolute, with links resolved. */
  path: string;
}

const MAX_IMAGE_MEBIBYTES = 100;
const MAX_REMEMBERED_PATHS = 10_000;

/**
 * Reads the images that cells name. A cell must not be able to send just any file of this machine to a provider.
 * `beforeReading` is given each path that is looked at, whatever is found there.
 */
export function localImageReader(
  baseDir: string,
  allowedDir: string,
  beforeReading?: (path: string) => void,
): (path: string) => LocalImage {
  const remembered = new Map<string, LocalImage | RowmillError>();
  return (typed) => {
    let found = remembered.get(typed);
    if (!found) {
      found = read(typed, baseDir, resolve(baseDir, allowedDir), beforeReading);
      if (remembered.size >= MAX_REMEMBERED_PATHS) remembered.clear();
      remembered.set(typed, found);
    }
    if (found instanceof RowmillError) throw found;
    return found;
  };
}

function read(
  typed: string,
  baseDir: string,
  allowedDir: string,
  beforeReading?: (path: string) => void,
): LocalImage | RowmillError {
  const refusal = (code: string, fact: string): RowmillError => new RowmillError(code, `${excerpt(typed)} ${fact}`);
  const outside = (): RowmillError =>
    refusal("image_outside_folder", `is outside ${allowedDir}. Move it there, or set images_dir.`);
  let wanted = baseDir;
  try {
    // Sheets that were filled in on Windows use backslashes.
    wanted = resolve(baseDir, typed.startsWith("file://") ? fileURLToPath(typed) : typed.replaceAll("\\", "/"));
    beforeReading?.(wanted);
    const path = realpathSync.native(wanted);
    if (!isInside(realpathSync.native(allowedDir), path)) return outside();
    const stats = statSync(path);
    if (stats.size > MAX_IMAGE_MEBIBYTES * 2 ** 20) {
      const size = Math.ceil(stats.size / 2 ** 20);
      return refusal("image_too_large", `is ${size} MiB, and the limit is ${MAX_IMAGE_MEBIBYTES} MiB. Scale it down.`);
    }
    const file = stats.isFile() ? describeMedia(readFileSync(path)) : undefined;
    return file?.width ? { file, path } : refusal("not_an_image", "is not a whole PNG, JPEG, WebP or GIF image.");
  } catch (error) {
    // The same answer as for a file that exists, so that a cell cannot find out what is outside.
    if (!isInside(allowedDir, wanted) && !isInside(baseDir, wanted)) return outside();
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EACCES") return refusal("file_unreadable", "cannot be read. Check its permissions.");
    return refusal("image_not_found", `is no file in ${baseDir}. A URL must start with https://.`);
  }
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
