import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cellText } from "../../src/connectors/formats/table.ts";
import { readAll, written } from "./read-all.ts";

/** One table of three rows, as pyarrow and DuckDB wrote it. */
const fixture = (name: string) => readFileSync(`test/fixtures/parquet/${name}.parquet`);

test.each(["pyarrow-snappy", "pyarrow-zstd-v2", "duckdb-gzip"])("reads each value of %s exactly", async (name) => {
  const { columns, rows } = await readAll("misnamed.csv", fixture(name));
  expect(columns).toEqual(["SKU", "Name", "Stock", "Price", "Weight", "Live", "Added", "Seen", "Tags", "Size"]);
  expect(rows.map((row) => columns.map((_, at) => cellText(row[at])))).toEqual([
    [
      "00123",
      "Crème jug",
      "9007199254740993",
      "19.90",
      "19.99",
      "true",
      "2026-03-14",
      "2026-03-14T09:30:00.000Z",
      '["oak","small"]',
      '{"w":3,"unit":"cm"}',
    ],
    ["S2", "Лампа", "-4", "-0.05", "", "false", "", "", "[]", ""],
    ["S3", "", "", "", "2", "", "1969-12-31", "", "", ""],
  ]);
});

test("keeps fine and zoneless times, infinities and bytes", async () => {
  const { rows } = await readAll("a.parquet", fixture("pyarrow-odd-values"));
  expect(rows.map((row) => row.map(cellText))).toEqual([
    ["1969-12-31T23:59:59.123456789", "2026-03-14T09:30:00.000001Z", "-Infinity", "/wA="],
  ]);
});

test("names a file that is cut short", async () => {
  await expect(readAll("a.parquet", fixture("pyarrow-snappy").subarray(0, 900))).rejects.toMatchObject({
    code: "damaged_file",
  });
  await expect(readAll("a.parquet", "SKU,Name\n1,a\n")).rejects.toMatchObject({ code: "unsupported_file" });
});

test("writes several row groups, with their types", async () => {
  const chunks = Array.from({ length: 5 }, (_, chunk) =>
    Array.from({ length: 500 }, (_, row) => [
      `${chunk}-${row} ${"é".repeat(4000)}`,
      String(row),
      row % 2 ? "true" : "",
    ]),
  );
  const file = await written("parquet", ["Text", "Count", "Odd"], chunks, { types: [undefined, "integer", "boolean"] });
  const { rows, detected } = await readAll("out.parquet", file);
  expect(detected).toMatchObject({ types: { Count: "integer", Odd: "boolean" } });
  expect(rows.map((row) => [0, 1, 2].map((at) => cellText(row[at])))).toEqual(chunks.flat());
});
