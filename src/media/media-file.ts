/** A file in the ledger's blobs, named by its content. */
export interface MediaFile {
  /** 32 hex digits of the content's SHA-256, a dot, and the extension of its real type. */
  name: string;
  mediaType: string;
  bytes: number;
  /** In pixels, for images. */
  width?: number;
  height?: number;
  /** For a local PDF. */
  pages?: number;
}

export function mediaKey(name: string): string {
  return `media/${name.slice(0, 2)}/${name}`;
}

/** With a file's name after it, stands for that file in a stored line or text, in place of its base64 or its URL. */
export const MEDIA_REFERENCE = "rowmill-media:";
