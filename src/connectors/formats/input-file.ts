import type { Stats } from "node:fs";
import { open, stat } from "node:fs/promises";
import { basename, extname } from "node:path";
import { adviceOf, type Message } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { formatOfPath } from "./table-format.ts";

const HEAD_BYTES = 2048;
const SAVE_AS = "Open it in your spreadsheet program and save it as .xlsx or CSV.";

/** Matched against a file's first bytes, since exports are often misnamed. */
const FOREIGN_FILES: [signature: RegExp, advice: string][] = [
  [/^\xd0\xcf.\xe0\xa1\xb1/, `an old Excel workbook (.xls), or one with a password. ${SAVE_AS} Set no password.`],
  [/^PK.*mimetypeapplication\/vnd\.oasis/s, `an OpenDocument file (.ods). ${SAVE_AS}`],
  [
    /^(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|!--|html|head|body|meta|script|table)/i,
    `a web page, such as a login page, or an XML file that is no product feed. A link must open without a login. If it is a table: ${SAVE_AS}`,
  ],
  [/^%PDF-/, "a PDF. Export the table as .xlsx or CSV."],
];

/** The kinds that rowmill reads, whatever a file is named. A feed's root may follow a declaration and comments. */
const KNOWN_FILES = [
  ["parquet", /^PAR1\W/],
  ["gzip", /^\W\x8b/],
  ["feed", /^(?:\xef\xbb\xbf)?\s*(?:<(?:\?[^>]*|!--.*?--)>\s*)*<(?:rss|feed|rdf:RDF)[\s>]/s],
] as const;

/** `json` is text that starts as rows of JSON do. */
type FileKind = (typeof KNOWN_FILES)[number][0] | "zip" | "json" | "text";

export interface InputFile {
  path: string;
  /** What messages call it. Its extension picks the format. */
  name: string;
}

/** A blob's path says nothing of what it holds, and is no business of whoever uploaded it. */
export function inputFile(given: string | InputFile): InputFile {
  return typeof given === "string" ? { path: given, name: basename(given) } : given;
}

export function unsupportedFile(name: string, advice: Message): RowmillError {
  return new RowmillError("unsupported_file", adviceOf(advice, `${name} is `));
}

export function emptyFile(name: string): RowmillError {
  return new RowmillError("empty_file", `${name} is empty. It needs a header and at least one row.`);
}

/** Refuses what cannot be a table, and says what its first bytes show it to be. */
export async function inspectFile(given: string | InputFile): Promise<FileKind> {
  const { path, name } = inputFile(given);
  const head = await readHead(path, typeof given === "string" ? path : name);
  if (head === "") throw emptyFile(name);
  const [known] = KNOWN_FILES.find(([, signature]) => signature.test(head)) ?? [];
  if (known) return known;
  for (const [signature, advice] of FOREIGN_FILES) {
    if (signature.test(head)) throw unsupportedFile(name, advice);
  }
  if (head.startsWith("PK\x03\x04")) return "zip";
  if ([".xls", ".ods"].includes(extname(name).toLowerCase())) {
    throw unsupportedFile(name, `not in a format that rowmill reads. ${SAVE_AS}`);
  }
  if (/\.parquet$/i.test(name))
    throw unsupportedFile(name, "not a Parquet file, whatever its name says. Export it again.");
  return /^(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"/.test(head) ? "json" : "text";
}

/** By its name or, for one such as standard input whose name says nothing, by its start. */
export function isJsonFile({ name }: InputFile, kind: FileKind): boolean {
  const format = formatOfPath(name) ?? kind;
  return (kind === "json" || kind === "text") && (format === "json" || format === "jsonl");
}

/** Refuses a folder, and a pipe, which the look at its encoding would drain and a later run could not read again. */
export async function statOfFile(path: string, advice: string): Promise<Stats> {
  const found = await stat(path);
  if (found.isFile()) return found;
  const kind = found.isDirectory() ? "a folder" : "a pipe or a device";
  throw new RowmillError("not_a_file", `${path} is ${kind}. ${advice}`);
}

async function readHead(path: string, shownAs: string): Promise<string> {
  try {
    await statOfFile(path, "Name a CSV, XLSX or JSON file.");
    const file = await open(path);
    const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES)).finally(() => file.close());
    return buffer.toString("latin1", 0, bytesRead);
  } catch (error) {
    if (error instanceof RowmillError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") {
      throw new RowmillError("file_not_found", `${shownAs} does not exist. Check the name and the folder.`);
    }
    throw new RowmillError(
      "file_unreadable",
      `${shownAs} cannot be read (${code}). Check its permissions, and close any program that has it open.`,
    );
  }
}
