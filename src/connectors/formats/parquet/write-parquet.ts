import type { SchemaElement } from "hyparquet";
import { ByteWriter, ParquetWriter } from "hyparquet-writer";

import { advise } from "../../../problems/remedies.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import { type Cell, type ColumnType, cellText } from "../table.ts";

const GROUP_CHARACTERS = 4_000_000;

const ELEMENTS: Record<ColumnType | "text", Partial<SchemaElement>> = {
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  boolean: { type: "BOOLEAN" },
  integer: { type: "INT64" },
  number: { type: "DOUBLE" },
};

export async function* writeParquet(
  columns: string[],
  chunks: AsyncIterable<Cell[][]>,
  types: (ColumnType | undefined)[] = [],
): AsyncGenerator<Uint8Array> {
  const writer = new ByteWriter();
  const schema: SchemaElement[] = [
    { name: "root", num_children: columns.length },
    ...columns.map((name, at) => ({ name, repetition_type: "OPTIONAL" as const, ...ELEMENTS[types[at] ?? "text"] })),
  ];
  const file = new ParquetWriter({ writer, schema });
  const columnData = columns.map((name) => ({ name, data: [] as unknown[] }));
  let characters = 0;

  /** The writer's `offset` goes on counting from the start of the file. */
  function written(): Uint8Array {
    const bytes = writer.getBytes().slice();
    writer.index = 0;
    return bytes;
  }

  async function writeGroup(): Promise<void> {
    await file.write({ columnData, rowGroupSize: Number.MAX_SAFE_INTEGER });
    for (const column of columnData) column.data = [];
    characters = 0;
  }

  for await (const rows of chunks) {
    for (const row of rows) {
      for (const [at, { name, data }] of columnData.entries()) {
        data.push(parquetValue(row[at], types[at], name));
        characters += 8 + cellText(row[at]).length;
      }
    }
    if (characters < GROUP_CHARACTERS) continue;
    await writeGroup();
    yield written();
  }
  if (characters > 0) await writeGroup();
  await file.finish();
  yield written();
}

function parquetValue(cell: Cell, type: ColumnType | undefined, column: string): unknown {
  const text = cellText(cell);
  if (text === "") return type === undefined && cell === "" ? "" : null;
  if (type === undefined) return text;
  if (type === "boolean" && (text === "true" || text === "false")) return text === "true";
  if (type === "number" && !Number.isNaN(Number(text))) return Number(text);
  const whole = /^-?\d+$/.test(text) ? BigInt(text) : Number.isInteger(Number(text)) ? BigInt(Number(text)) : undefined;
  if (type === "integer" && whole !== undefined && whole === BigInt.asIntN(64, whole)) return whole;
  const fact = `Parquet cannot hold ${JSON.stringify(text.slice(0, 60))} in the column "${column}", whose type is ${type}.`;
  throw new RowmillError("output_not_writable", advise(fact, "export_csv"));
}
