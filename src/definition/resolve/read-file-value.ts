import { extname } from "node:path";
import { z } from "zod";
import type { InputFile } from "../../connectors/formats/input-file.ts";
import { MAX_JSON_DEPTH } from "../../connectors/formats/limits.ts";
import { openTable } from "../../connectors/formats/open-table.ts";
import { cellText } from "../../connectors/formats/table.ts";
import { formatOfPath } from "../../connectors/formats/table-format.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { ColumnNames } from "../column-names.ts";
import { cellValue, textOf } from "../liquid/values.ts";
import { nestsDeeperThan } from "../nesting.ts";
import { decodedText } from "../read-job-file.ts";
import type { FileUse } from "../written-job.ts";
import { asData } from "./scope.ts";

/** A workbook of a few megabytes can unpack to far more. */
const MAX_TABLE_CHARACTERS = 20_000_000;
const DOCUMENT = /\.(?:json|ya?ml)$/i;
const MEDIA = /\.(?:png|jpe?g|webp|gif|pdf)$/i;

/** What a file gives for a step's key, or for a var. Two savings of the same content give the same. */
export async function readFileValue(file: InputFile, use: FileUse | "var"): Promise<Json> {
  const { name } = file;
  if (MEDIA.test(name)) throw unsuited(`${name} is not text. To send it, give its path alone as images or files.`);
  if (use === "text") return (await readText(file)) || Promise.reject(unsuited(`${name} is empty. Write its text.`));
  if (use === "schema") {
    const schema = await readDocument(file, ["steps", "", "schema"]);
    if (isJsonObject(schema)) return schema;
    throw unsuited(`${name} holds no JSON Schema. It needs an object, such as {"type": "object", …}.`);
  }
  // As an input, .txt is Excel's tab-delimited text. Here it is far more often prose or lines.
  const isTable = formatOfPath(name) !== undefined && !/\.(?:txt|json)$/i.test(name);
  if (use === "var") {
    if (isTable) return (await readTable(file)).rows;
    return DOCUMENT.test(name) ? readDocument(file) : readText(file);
  }
  const { listOf } = use;
  if (isTable) return listOfTable(await readTable(file), listOf, name);
  if (listOf instanceof z.ZodString && !DOCUMENT.test(name)) return linesOf(await readText(file));
  const list = await readDocument(file);
  if (Array.isArray(list)) return list;
  throw unsuited(`${name} holds no list. Write one in YAML or JSON, or save a table as .csv or .xlsx.`);
}

function unsuited(message: string): RowmillError {
  return new RowmillError("invalid_file", message);
}

async function readText({ path, name }: InputFile): Promise<string> {
  const text = await decodedText(path, name).catch((error: NodeJS.ErrnoException) => {
    throw error.syscall ? new RowmillError("file_unreadable", `${name} cannot be read (${error.code}).`) : error;
  });
  const damage = text.search(/[\0\ufffd]/);
  if (damage < 0) return text.replace(/\r\n?/g, "\n").trimEnd();
  const line = text.slice(0, damage).split("\n").length;
  throw new RowmillError("undecodable_text", `${name} line ${line} is not text. Save it as plain text in UTF-8.`);
}

/** Google's taxonomy opens with a line such as `# Google_Product_Taxonomy_Version: 2021-09-21`. `#fff` is no header. */
function linesOf(text: string): string[] {
  const lines = text.split("\n").flatMap((line) => line.trim() || []);
  const isHeader = /^#\s/.test(lines[0] ?? "") || (lines[0]?.startsWith("#") && lines[1]?.startsWith("#") === false);
  return lines.slice(isHeader ? 1 : 0);
}

async function readDocument(file: InputFile, keys: string[] = []): Promise<Json> {
  const text = await readText(file);
  const document =
    extname(file.name).toLowerCase() === ".json"
      ? jsonOf(text, file.name)
      : ((await import("../parse-job-yaml.ts")).parseJobYaml(`${text}\n`, file.name, keys) as Json);
  if (!nestsDeeperThan(document, MAX_JSON_DEPTH)) return document;
  throw new RowmillError("too_deep", `${file.name} nests more than ${MAX_JSON_DEPTH} levels deep.`);
}

function jsonOf(text: string, name: string): Json {
  try {
    return parseJson(text);
  } catch (error) {
    throw unsuited(`${name} is not valid JSON (${(error as Error).message.replace(/\s+/g, " ")}).`);
  }
}

interface Rows {
  columns: string[];
  rows: JsonObject[];
}

/** A blank cell is left out of its row, so that `if` takes it for false, as it does the input's. */
async function readTable(file: InputFile): Promise<Rows> {
  const { columns, chunks } = await openTable(file);
  const rows: JsonObject[] = [];
  let characters = 0;
  for await (const chunk of chunks) {
    const [broken] = chunk.problems;
    if (broken) throw new RowmillError(broken.code, `${file.name} row ${broken.row}: ${broken.message}`);
    for (const cells of chunk.rows) {
      const fields = columns.flatMap((column, at): [string, Json][] => {
        const value = cellValue(cells[at]) ?? null;
        if (value === null) return [];
        characters += column.length + cellText(cells[at]).length;
        return [[column, typeof value === "string" ? value.replace(/\r\n?/g, "\n") : value]];
      });
      rows.push(Object.fromEntries(fields));
    }
    if (characters > MAX_TABLE_CHARACTERS) {
      const message = `${file.name} has over ${MAX_TABLE_CHARACTERS} characters, with its column names in each row. Leave out the columns that no template reads.`;
      throw new RowmillError("file_too_large", message);
    }
  }
  return { columns, rows };
}

function listOfTable({ columns, rows }: Rows, item: z.core.$ZodType, name: string): Json[] {
  if (!(item instanceof z.ZodObject)) {
    if (columns.length === 1) return rows.flatMap((row) => Object.values(row).map((cell) => textOf(cell).trim()));
    throw unsuited(`${name} has ${columns.length} columns, and a list takes one. Or save it as .txt, an item a line.`);
  }
  const names = new ColumnNames(columns);
  const sources = Object.entries(item.shape).flatMap(([key, schema]): [string, string][] => {
    const column = columns[names.matches(key)[0] ?? -1];
    if (column !== undefined) return [[key, column]];
    if (schema instanceof z.ZodOptional) return [];
    throw unsuited(`${name} has no column "${key}". Its header needs ${Object.keys(item.shape).join(" and ")}.`);
  });
  // These keys are templates, and a cell is data.
  return rows.map((row) => Object.fromEntries(sources.map(([key, column]) => [key, asData(row[column])])));
}
