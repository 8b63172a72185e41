import { inflateSync } from "node:zlib";
import { invalid } from "../http/rejection.ts";

/** What a provider takes of PDFs in one request, and bills for a page. */
export interface PdfRules {
  pageTokens: number;
  maxPages: number;
  maxBytes: number;
}

export interface Pdf {
  pages: number;
  bytes: number;
}

/** One given by URL or id, which is never fetched. */
export const REMOTE_PDF: Pdf = { pages: 3, bytes: 0 };

const OBJECT_STREAM = /\/Type\s*\/ObjStm.*?stream\r?\n(.*?)endstream/gs;
const PAGE = /\/Type\s*\/Page(?![a-zA-Z])/g;

/** Counts page objects, in compressed object streams too. That is exact for a file that was saved once. */
export function readPdf(base64: string, param: string): Pdf {
  const text = Buffer.from(base64, "base64").toString("latin1");
  if (!text.startsWith("%PDF-")) throw invalid("The PDF specified was not valid.", param, "invalid_file");
  if (/\/Encrypt\s*(\d+\s+\d+\s+R|<<)/.test(text))
    throw invalid("The PDF specified is password protected.", param, "invalid_file");
  const packed = [...text.matchAll(OBJECT_STREAM)].map(([, stream = ""]) => inflated(stream));
  const pages = [text, ...packed].reduce((sum, objects) => sum + (objects.match(PAGE)?.length ?? 0), 0);
  if (pages === 0) throw invalid("The document has no pages.", param, "invalid_file");
  return { pages, bytes: text.length };
}

function inflated(stream: string): string {
  try {
    return inflateSync(Buffer.from(stream, "latin1"), { maxOutputLength: 2 ** 26 }).toString("latin1");
  } catch {
    return "";
  }
}
