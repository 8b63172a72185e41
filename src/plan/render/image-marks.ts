import { hash } from "node:crypto";
import { JsonText } from "../../json/json.ts";
import { jobHash } from "../../ledger/jobs/job-lock.ts";
import type { MediaFile } from "../../media/media-file.ts";
import { mediaKey } from "../../media/media-file.ts";

/**
 * A stored body holds a mark where a local image goes, so its fingerprint follows the image's
 * content and not how it is sent. JSON escapes this byte, so no cell's text can forge a mark.
 */
export const MARK_BYTE = 1;
const MARK = String.fromCharCode(MARK_BYTE);

export function imageMark(file: MediaFile, prefix = ""): JsonText {
  return new JsonText(
    `${JSON.stringify(prefix).slice(0, -1)}${MARK}${file.name};${file.mediaType};${file.bytes}${"isResult" in file ? ";result" : ""}${MARK}"`,
  );
}

/** A file that a step made goes into a later step's request from where it was collected. */
export type ResultFile = MediaFile & { isResult: true };

/** Where the bytes of a marked file are. */
export function markedFileKey(job: string, file: MediaFile): string {
  return "isResult" in file ? mediaKey(file.name) : inputImageKey(job, file.name);
}

/** Where a job keeps its copy of a local image. */
export function inputImageKey(job: string, name: string): string {
  return `images/${jobHash(job)}/${name}`;
}

/** The text of a body and its images, by turns. */
export function splitAtMarks(body: string): (string | MediaFile)[] {
  return body.split(MARK).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const [name = "", mediaType = "", bytes, isResult] = piece.split(";");
    return { name, mediaType, bytes: Number(bytes), ...(isResult && { isResult: true }) };
  });
}

/** 32 bits that stand for the bytes of a body's local images. */
export function imagesLabel(body: string): number {
  const names = splitAtMarks(body).flatMap((piece) => (typeof piece === "string" ? [] : piece.name));
  return hash("sha256", names.sort().join(), "buffer").readInt32LE();
}
