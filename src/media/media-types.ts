export interface MediaType {
  mediaType: string;
  extension: string;
}

export const PDF_TYPE = "application/pdf";

/** Enough to get past the comments that an SVG may open with. */
export const HEAD_BYTES = 2048;

/** Matched in order against the first bytes, read as Latin-1. */
const SIGNATURES: [RegExp, mediaType: string, extension: string][] = [
  [/^\x89PNG\r\n/, "image/png", "png"],
  [/^\xff\xd8\xff/, "image/jpeg", "jpg"],
  [/^RIFF.{4}WEBP/s, "image/webp", "webp"],
  [/^GIF8[79]a/, "image/gif", "gif"],
  [/^\0.{3}ftypavi[fs]/s, "image/avif", "avif"],
  [/^\0.{3}ftyp(?:hei[cx]|mif1)/s, "image/heic", "heic"],
  [/^\0.{3}ftypM4[AB]/s, "audio/mp4", "m4a"],
  [/^\0.{3}(?:ftypqt|moov|mdat|wide)/s, "video/quicktime", "mov"],
  [/^\0.{3}ftyp/s, "video/mp4", "mp4"],
  [/^.E\xdf\xa3.{0,64}webm/s, "video/webm", "webm"],
  [/^.E\xdf\xa3/s, "video/x-matroska", "mkv"],
  [/^RIFF.{4}AVI /s, "video/x-msvideo", "avi"],
  [/^RIFF.{4}WAVE/s, "audio/wav", "wav"],
  [/^OggS/, "audio/ogg", "ogg"],
  [/^fLaC/, "audio/flac", "flac"],
  [/^\xff[\xf1\xf9]/, "audio/aac", "aac"],
  [/^(?:ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/, "audio/mpeg", "mp3"],
  [/^%PDF-/, PDF_TYPE, "pdf"],
];
const SVG = /^(?:\xef\xbb\xbf)?\s*(?:<\?[^>]*>\s*|<!--(?:(?!-->).)*-->\s*|<!DOCTYPE svg[^>]*>\s*)*<svg[\s>]/s;

/** The type that a file's first bytes show. SVG can hold scripts, so it must be declared as well. */
export function mediaTypeOf(bytes: Buffer, declaredType = ""): MediaType | undefined {
  const head = bytes.toString("latin1", 0, HEAD_BYTES);
  const match = SIGNATURES.find(([signature]) => signature.test(head));
  if (match) return { mediaType: match[1], extension: match[2] };
  const isSvg = /^\s*image\/svg\+xml/i.test(declaredType) && SVG.test(head);
  return isSvg ? { mediaType: "image/svg+xml", extension: "svg" } : undefined;
}
