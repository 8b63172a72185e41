import { readFileSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { excerpt } from "../definition/template-error.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import { describeMedia } from "./describe-media.ts";
import { inspectPdf, PDF_TIMEOUT_SECONDS } from "./inspect-pdf.ts";
import type { MediaFile } from "./media-file.ts";
import { PDF_TYPE } from "./media-types.ts";

interface LocalImage {
  file: MediaFile;
  /** Absolute, with links resolved. */
  path: string;
}

/** What a step's `images` and its `files` take. */
export type LocalKind = "image" | "pdf";

interface Fault {
  code: string;
  fact: string;
}

interface Rules {
  outside(folder: string): Fault;
  notFound: { code: string };
  tooLarge: { code: string; remedy: string };
  /** `bytes` is empty for what is not a file. */
  describe(bytes: Buffer): MediaFile | Fault;
}

const MAX_MEBIBYTES = 100;
const MAX_REMEMBERED_PATHS = 10_000;
/** The PDF standard's readers look this far back for the mark of a file's end. */
const PDF_TAIL_BYTES = 1024;

const RULES: Record<LocalKind, Rules> = {
  image: {
    outside: (folder) => ({
      code: "image_outside_folder",
      fact: `is outside ${folder}. Move it there, or set images_dir.`,
    }),
    notFound: { code: "image_not_found" },
    tooLarge: { code: "image_too_large", remedy: "Scale it down." },
    describe: describeImage,
  },
  pdf: {
    outside: (folder) => ({ code: "pdf_outside_folder", fact: `is outside ${folder}. Move it there.` }),
    notFound: { code: "pdf_not_found" },
    tooLarge: { code: "pdf_too_large", remedy: "Compress the file, or leave some pages out." },
    describe: describePdf,
  },
};

/**
 * Reads the images, or the PDFs, that cells name. A cell must not be able to send just any file of this machine to a provider.
 * `beforeReading` is given each path that is looked at, whatever is found there.
 */
export function localImageReader(
  baseDir: string,
  allowedDir: string,
  beforeReading?: (path: string) => void,
  kind: LocalKind = "image",
): (path: string) => LocalImage {
  const remembered = new Map<string, LocalImage | RowmillError>();
  return (typed) => {
    let found = remembered.get(typed);
    if (!found) {
      found = read(typed, baseDir, resolve(baseDir, allowedDir), RULES[kind], beforeReading);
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
  rules: Rules,
  beforeReading?: (path: string) => void,
): LocalImage | RowmillError {
  const refusal = ({ code, fact }: Fault): RowmillError => new RowmillError(code, `${excerpt(typed)} ${fact}`);
  const outside = (): RowmillError => refusal(rules.outside(allowedDir));
  let wanted = baseDir;
  let path: string;
  let bytes: Buffer;
  try {
    // Sheets that were filled in on Windows use backslashes.
    wanted = resolve(baseDir, typed.startsWith("file://") ? fileURLToPath(typed) : typed.replaceAll("\\", "/"));
    beforeReading?.(wanted);
    path = realpathSync.native(wanted);
    if (!isInside(realpathSync.native(allowedDir), path)) return outside();
    const stats = statSync(path);
    if (stats.size > MAX_MEBIBYTES * 2 ** 20) {
      const size = Math.ceil(stats.size / 2 ** 20);
      const { code, remedy } = rules.tooLarge;
      return refusal({ code, fact: `is ${size} MiB, and the limit is ${MAX_MEBIBYTES} MiB. ${remedy}` });
    }
    bytes = stats.isFile() ? readFileSync(path) : Buffer.alloc(0);
  } catch (error) {
    // The same answer as for a file that exists, so that a cell cannot find out what is outside.
    if (!isInside(allowedDir, wanted) && !isInside(baseDir, wanted)) return outside();
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EACCES") return refusal({ code: "file_unreadable", fact: "cannot be read. Check its permissions." });
    return refusal({ ...rules.notFound, fact: `is no file in ${baseDir}. A URL must start with https://.` });
  }
  const described = rules.describe(bytes);
  return "code" in described ? refusal(described) : { file: described, path };
}

function describeImage(bytes: Buffer): MediaFile | Fault {
  const file = describeMedia(bytes);
  if (file?.width) return file;
  const fact =
    file?.mediaType === PDF_TYPE
      ? "is not an image, but PDF. Name it under the step's files."
      : "is not a whole PNG, JPEG, WebP or GIF image.";
  return { code: "not_an_image", fact };
}

function describePdf(bytes: Buffer): MediaFile | Fault {
  const file = describeMedia(bytes);
  if (file?.width) return { code: "not_a_pdf", fact: "is not a PDF, but an image. Name it under the step's images." };
  if (file?.mediaType !== PDF_TYPE) return { code: "not_a_pdf", fact: "is not a PDF. Export it as one." };
  const facts = inspectPdf(bytes);
  if (facts === "timeout")
    return { code: "not_a_pdf", fact: `could not be read in ${PDF_TIMEOUT_SECONDS} s. Export it again.` };
  if (facts?.isEncrypted)
    return { code: "pdf_encrypted", fact: "is encrypted. Save a copy with no password and no restrictions." };
  const isCutOff = facts?.isRecovered && !bytes.subarray(-PDF_TAIL_BYTES).includes("%%EOF");
  if (!facts?.pages || isCutOff) return { code: "not_a_pdf", fact: "is not a whole PDF. Download or export it again." };
  return { ...file, pages: facts.pages };
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}
