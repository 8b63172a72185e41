import { isUtf8 } from "node:buffer";
import {
  asyncBufferFromFile,
  type FileMetaData,
  parquetMetadataAsync,
  parquetReadObjects,
  parquetSchema,
  type SchemaElement,
} from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { JsonText } from "../../../json/json.ts";
import { RowmillError } from "../../../problems/rowmill-error.ts";
import type { InputFile } from "../input-file.ts";
import type { ColumnType, Table } from "../table.ts";
import { tableOfRows } from "../table-of-rows.ts";

/** A row group is decoded whole. Writers make them of about 128 MB. */
const MAX_GROUP_BYTES = 1_000_000_000;
const DAY_MS = 86_400_000;

const PARSERS = {
  dateFromDays: (days: number) => new Date(days * DAY_MS).toISOString().slice(0, 10),
  timestampFromMilliseconds: (ms: bigint) => isoTime(ms * 1_000_000n),
  timestampFromMicroseconds: (micros: bigint) => isoTime(micros * 1000n),
  timestampFromNanoseconds: isoTime,
};

/** A `Date` would lose all below a millisecond. */
function isoTime(nanos: bigint): string {
  const fine = ((nanos % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const digits = String(fine)
    .padStart(6, "0")
    .replace(/(000)+$/, "");
  return new Date(Number((nanos - fine) / 1_000_000n)).toISOString().replace("Z", `${digits}Z`);
}

/** Reads a row group at a time. Cells are as the same rows would have them in JSON. */
export async function readParquet({ path, name }: InputFile): Promise<Table> {
  const damaged = (error: Error): never => {
    throw new RowmillError(
      "damaged_file",
      `${name} is cut short, or is Parquet that cannot be read (${error.message}). Export it again.`,
    );
  };
  const file = await asyncBufferFromFile(path);
  const metadata = await parquetMetadataAsync(file).catch(damaged);
  if (metadata.row_groups.some(({ total_byte_size: bytes }) => bytes > MAX_GROUP_BYTES))
    throw new RowmillError(
      "file_too_large",
      `${name} has a row group of over 1 GB, which is the limit. Write it with smaller ones.`,
    );
  const columns = parquetSchema(metadata).children.map(({ element }) => element);
  const types: Record<string, ColumnType> = Object.fromEntries(
    columns.map((column) => [column.name, typeOf(column)]).filter(([, type]) => type),
  );
  const converters = columns.map((column) => [column.name, converterOf(column)] as const);
  // hyparquet would round a decimal to a double, and take any bytes for text.
  const schema = metadata.schema.map((each) =>
    columns.includes(each) && scaleOf(each) !== undefined
      ? { ...each, converted_type: undefined, logical_type: undefined }
      : each,
  );
  const reading = {
    file,
    metadata: { ...metadata, schema } as FileMetaData,
    compressors,
    parsers: PARSERS,
    utf8: false,
  };

  async function* rows(): AsyncGenerator<object> {
    let rowStart = 0;
    for (const { num_rows } of metadata.row_groups) {
      const rowEnd = rowStart + Number(num_rows);
      const group = await parquetReadObjects({ ...reading, rowStart, rowEnd }).catch(damaged);
      for (const row of group)
        yield new Map(
          converters.map(([column, convert]) => [column, row[column] == null ? null : convert(row[column])]),
        );
      rowStart = rowEnd;
    }
  }

  return { ...(await tableOfRows(rows())), detected: { format: "parquet", types } };
}

function scaleOf({ converted_type, logical_type, scale = 0 }: SchemaElement): number | undefined {
  return logical_type?.type === "DECIMAL" ? logical_type.scale : converted_type === "DECIMAL" ? scale : undefined;
}

function typeOf({ type, converted_type = "INT_64", logical_type }: SchemaElement): ColumnType | undefined {
  if (type === "BOOLEAN") return "boolean";
  if (type === "DOUBLE" || type === "FLOAT") return "number";
  const isPlain = /^(U?INT_(8|16|32)|INT_64)$/.test(converted_type) && (logical_type?.type ?? "INTEGER") === "INTEGER";
  return isPlain && (type === "INT32" || type === "INT64") ? "integer" : undefined;
}

function converterOf(column: SchemaElement): (value: unknown) => unknown {
  const scale = scaleOf(column);
  if (scale !== undefined) return (value) => decimalOf(value as number | bigint | Uint8Array, scale);
  if (column.type === "FLOAT" || column.type === "DOUBLE")
    return (value) =>
      Math.abs(value as number) === Infinity
        ? String(value)
        : column.type === "FLOAT"
          ? shortestFloat(value as number)
          : value;
  const { logical_type: logical } = column;
  if (logical?.type === "TIMESTAMP" && !logical.isAdjustedToUTC) return (value) => (value as string).slice(0, -1);
  // Older writers store text with no mark that it is.
  return (value) =>
    value instanceof Uint8Array ? Buffer.from(value).toString(isUtf8(value) ? "utf8" : "base64") : value;
}

function decimalOf(stored: number | bigint | Uint8Array, scale: number): JsonText {
  const whole =
    stored instanceof Uint8Array
      ? BigInt.asIntN(8 * stored.length, BigInt(`0x0${Buffer.from(stored).toString("hex")}`))
      : BigInt(stored);
  const digits = String(whole < 0n ? -whole : whole).padStart(scale + 1, "0");
  return new JsonText(
    `${whole < 0n ? "-" : ""}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`,
  );
}

/** 19.99 in 32 bits is 19.989999771118164 in 64. */
function shortestFloat(value: number): number {
  return (
    [6, 7, 8].map((digits) => Number(value.toPrecision(digits))).find((short) => Math.fround(short) === value) ?? value
  );
}
