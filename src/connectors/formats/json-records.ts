import type { JsonObject } from "../../json/json.ts";
import type { Problem } from "../../problems/problem.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { emptyFile, type InputFile, inputFile, inspectFile, unsupportedFile } from "./input-file.ts";
import { withoutPythonNumbers } from "./records/python-numbers.ts";
import { DocumentSplitter, type RecordChunk } from "./records/split-document.ts";
import { LineSplitter } from "./records/split-lines.ts";
import type { Detected, ReadOptions } from "./table.ts";
import { formatOfPath } from "./table-format.ts";
import { openTextFile, type TextFile } from "./text-file.ts";

interface JsonRecords {
  /** The keys beside the list of records, if an object wraps it. Complete once `chunks` has been read. */
  envelope: JsonObject;
  detected: Detected;
  /** Complete once `chunks` has been read. */
  warnings: Problem[];
  /** Each loop over it reads the file from the top. */
  chunks: AsyncIterable<RecordChunk>;
}

/** Streams the source of each record in a JSON array, in JSON Lines, or in an object under one of `listKeys`. */
export async function openJsonRecords(
  given: string | InputFile,
  options: ReadOptions = {},
  listKeys: string[] = ["items"],
): Promise<JsonRecords> {
  const input = inputFile(given);
  const { name } = input;
  if ((await inspectFile(given)) === "zip") throw unsupportedFile(name, "a zip archive or a workbook, not JSON.");
  const file = await openTextFile(input, options.encoding);
  const format = await layoutOf(file, name);
  const envelope: JsonObject = {};

  async function* chunks(): AsyncGenerator<RecordChunk> {
    const splitter = format === "jsonl" ? new LineSplitter(name) : new DocumentSplitter(name, listKeys, envelope);
    for await (const chunk of file.split(splitter)) if (chunk.texts.length > 0) yield decoded(chunk, file, name);
  }

  const { encoding, warnings } = file;
  return { envelope, detected: { format, encoding }, warnings, chunks: { [Symbol.asyncIterator]: chunks } };
}

function decoded(chunk: RecordChunk, file: TextFile, name: string): RecordChunk {
  const { damage } = file;
  const at = damage ? chunk.texts.findIndex((text) => damage.test(text)) : -1;
  if (at === -1) return chunk;
  const problem = file.undecodable();
  throw new RowmillError(problem.code, adviceOf(problem, `${name} line ${chunk.numbers[at]}: `));
}

/** The first two lines decide. The extension counts only where they could be either. */
async function layoutOf(file: TextFile, name: string): Promise<"json" | "jsonl"> {
  const head = (await file.head()).trimStart();
  if (head === "") throw emptyFile(name);
  const [first = "", second] = head.split(/\n\s*/, 2).map((line) => line.trim());
  const isNamedLines = formatOfPath(name) === "jsonl";
  if (!second) return isNamedLines && !first.startsWith("[") ? "jsonl" : "json";
  if (isJson(first)) return "jsonl";
  // A damaged first line must not hide the good ones after it.
  const opensDocument = /^\[|[[{:,]$/.test(first);
  return !opensDocument && second.startsWith("{") && (isNamedLines || isJson(second)) ? "jsonl" : "json";
}

function isJson(text: string): boolean {
  try {
    JSON.parse(withoutPythonNumbers(text));
    return true;
  } catch {
    return false;
  }
}
