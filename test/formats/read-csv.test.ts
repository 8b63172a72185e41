import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RowSplitter } from "../../src/connectors/formats/csv/row-splitter.ts";
import { inPieces, readAll } from "./read-all.ts";

const COLUMNS = ["sku", "name", "price"];
const ROWS = [
  ["007", "Mug", "19.90"],
  ["008", "Jug", "7.25"],
];

describe("gives the same table as a clean file", () => {
  test.each([
    ["commas", "sku,name,price\n007,Mug,19.90\n008,Jug,7.25\n"],
    ["semicolons", "sku;name;price\n007;Mug;19.90\n008;Jug;7.25\n"],
    ["tabs", "sku\tname\tprice\n007\tMug\t19.90\n008\tJug\t7.25\n"],
    ["pipes", "sku|name|price\n007|Mug|19.90\n008|Jug|7.25\n"],
    ["a sep= line", "\ufeffsep=^\r\nsku^name^price\r\n007^Mug^19.90\r\n008^Jug^7.25\r\n"],
    ["mixed line ends", 'sku,name,price\r\n007,Mug,"19.90"\r008,Jug,7.25'],
    ["title rows", "Catalog, spring\n\nsku;name;price\n007;Mug;19.90\n008;Jug;7.25\n"],
    ["padded title rows", "Catalog,,\n,,\nsku,name,price\n007,Mug,19.90\n008,Jug,7.25\n"],
    ["empty rows and columns", "sku,name,price,,\n007,Mug,19.90,,\n,,,,\n \n008,Jug,7.25,,\n\n"],
    ["a delimiter after each data row", "sku,name,price\n007,Mug,19.90,\n008,Jug,7.25,\n"],
    ["spaces around headers", " sku ,name,price \n007,Mug,19.90\n008,Jug,7.25\n"],
    ["a space after each delimiter", 'sku, name, price\n007, "Mug" , 19.90\n008, Jug, 7.25\n'],
  ])("with %s", async (_form, text) => {
    expect(await readAll("a.csv", text)).toMatchObject({ columns: COLUMNS, rows: ROWS, problems: [] });
  });
});

test("does not split on decimal commas", async () => {
  const table = await readAll("a.csv", "Name, full;Price, net\nMug, red;1,50\nJug, blue;2,50\n");
  expect(table.rows[0]).toEqual(["Mug, red", "1,50"]);
  expect(table.detected).toEqual({ format: "csv", encoding: "UTF-8", delimiter: ";", headerRow: 1 });
});

test("reads a list of sentences as one column", async () => {
  const table = await readAll("a.csv", "prompt\nA cat, asleep\nA dog\nA fox, red, running\nAn owl\n");
  expect(table.rows.flat()).toEqual(["A cat, asleep", "A dog", "A fox, red, running", "An owl"]);
  const hinted = await readAll("a.csv", "prompt\nA cat, asleep\nA dog, awake\n", { expectedColumns: ["Prompt"] });
  expect(hinted.rows.flat()).toEqual(["A cat, asleep", "A dog, awake"]);
});

test("finds the header by the expected names when the rows above are as wide", async () => {
  const table = await readAll("a.csv", "Vendor,Acme\n\nSKU,Name\n1,Mug\n", { expectedColumns: [" name"] });
  expect(table).toMatchObject({ columns: ["SKU", "Name"], numbers: [4], warningCodes: ["title_rows_skipped"] });
});

test("does not take a data row for the header because it spells an expected name", async () => {
  const text = "Handle,Option1 Name,Price\nmug,Color,19.90\njug,Color,\n";
  expect((await readAll("a.csv", text, { expectedColumns: ["Color"] })).detected.headerRow).toBe(1);
});

test("obeys the header row and the delimiter that are given", async () => {
  const text = `${"a,b,c\n".repeat(150)}x;y\tz\n1;2\t3\n`;
  expect(await readAll("a.csv", text, { headerRow: 151, delimiter: "tab" })).toMatchObject({ rows: [["1;2", "3"]] });
  await expect(readAll("a.csv", text, { headerRow: 200 })).rejects.toMatchObject({ code: "header_row_empty" });
  await expect(readAll("a.csv", text, { delimiter: "::" })).rejects.toMatchObject({ code: "invalid_delimiter" });
});

test("numbers rows as a spreadsheet does", async () => {
  const table = await readAll("a.csv", 'sep=,\na,b\n1,"x\r\ny"\n\n2\n');
  expect(table).toMatchObject({ rows: [["1", "x\r\ny"], ["2"]], numbers: [2, 4] });
});

test("names blank and repeated headers without taking a typed name", async () => {
  const table = await readAll("a.csv", ",Size,Size,Size 2,\n0,1,2,3,4\n");
  expect(table.columns).toEqual(["Column A", "Size", "Size 3", "Size 2", "Column E"]);
  expect(table.writtenHeaders).toEqual({ "Column A": "", "Size 3": "Size", "Column E": "" });
});

test("keeps a note under a blank header far down the file", async () => {
  const table = await readAll("a.csv", `a,b,\n${"1,2,\n".repeat(500)}3,4,check\n`);
  expect(table.columns).toEqual(["a", "b", "Column C"]);
  expect(table.rows.at(-1)).toEqual(["3", "4", "check"]);
});

test.each([
  ['12" pan', '12" pan'],
  ['"Big" mug', '"Big" mug'],
  ['"A" and "B"', '"A" and "B"'],
  ['"a 12" pan"', 'a 12" pan'],
  ['"the "big" one"', 'the "big" one'],
  ['"a 12\\" pan"', 'a 12" pan'],
])("reads the loosely quoted %s", async (typed, cell) => {
  const table = await readAll("a.csv", `a,b,c\n1,${typed},2\n3,"x",4\n`);
  expect(table.rows).toEqual([
    ["1", cell, "2"],
    ["3", "x", "4"],
  ]);
  expect(table.problems).toEqual([]);
});

test("names every broken row in one pass", async () => {
  const text = 'a,b,c\n1,"open,x\n2,"fine",\n3,red, large,x\n4,red, large,\n5,ok,\n6,"open,"x"\n7,ok,\n8,"open,x\n';
  const { problems, rows } = await readAll("a.csv", text);
  expect(problems.map(({ code, index, row }) => [code, index, row])).toEqual([
    ["unclosed_quote", 0, 2],
    ["too_many_cells", 2, 4],
    ["too_many_cells", 3, 5],
    ["unclosed_quote", 5, 7],
    ["unclosed_quote", 7, 9],
  ]);
  expect(rows).toHaveLength(8);
});

test("refuses a broken header", async () => {
  await expect(readAll("a.csv", 'a,"b,c\n1,2,3\n')).rejects.toMatchObject({ code: "unclosed_quote" });
});

test.each([
  ["footer_row", 4, "a,b\nx,1\ny,2\nTotal,Quartz oil\n"],
  ["footer_row", 4, "a,b,c\nx,1,2\ny,2,3\nPrices exclude VAT\n"],
  ["units_row", 2, "a,b\n,kg\nx,1\ny,2\n"],
  ["repeated_header_row", 3, "a,b\nx,1\n\ufeffa,b\ny,2\n"],
])("warns of %s on row %i", async (code, row, text) => {
  expect((await readAll("a.csv", text)).warnings).toMatchObject([{ code, row }]);
});

test("yields no rows for a header alone", async () => {
  expect(await readAll("a.csv", "a;b\n")).toMatchObject({ columns: ["a", "b"], rows: [], warnings: [] });
});

test("refuses too many columns and too long a row", async () => {
  await expect(readAll("a.csv", "a,".repeat(20_000))).rejects.toMatchObject({ code: "too_many_columns" });
  const long = `a,b\n${"1,2\n".repeat(20_000)}3,${"x".repeat(33e6)}\n`;
  await expect(readAll("a.csv", long)).rejects.toThrow(/a\.csv row 20002: the row is longer than 32,000,000/);
});

test("agrees with csv-parse wherever the text is cut", () => {
  const cell = fc.string({ unit: fc.constantFrom("a", "1", "é", "🫖", " ", ",", '"', "\n", "\r", "\r\n") });
  const line = fc.tuple(fc.array(fc.tuple(cell, fc.boolean())), fc.constantFrom("\n", "\r\n", "\r"));
  const typed = ([text, always]: [string, boolean]) =>
    always || /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  fc.assert(
    fc.property(fc.array(line), fc.array(fc.integer({ min: 1, max: 9 })), (lines, lengths) => {
      const text = lines.map(([cells, end]) => ["id", ...cells.map(typed)].join(",") + end).join("");
      const splitter = new RowSplitter("a.csv", { delimiter: "," });
      for (const piece of inPieces(text, lengths)) splitter.feed(piece, false);
      splitter.feed("", true);
      const expected = parse(text, { record_delimiter: ["\r\n", "\n", "\r"], relax_column_count: true });
      expect(splitter.take()).toEqual({ rows: expected, numbers: lines.map((_line, at) => at + 1), problems: [] });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("reads broken text the same wherever it is cut", () => {
  const split = (pieces: string[]) => {
    const splitter = new RowSplitter("a.csv", { delimiter: "," });
    for (const piece of pieces) splitter.feed(piece, false);
    splitter.feed("", true);
    return splitter.take();
  };
  const anything = fc.string({ unit: fc.constantFrom(...'a ,"\\\r\n'), maxLength: 40, size: "max" });
  fc.assert(
    fc.property(anything, (text) => {
      expect(split([...text])).toEqual(split([text]));
    }),
    { seed: 2, numRuns: 3000 },
  );
});

test("stops at a stray quote that joins rows, and takes the same cell once its user has vouched for it", async () => {
  const joined = await readAll("a.csv", 'a,b,c\n1,"Pan,5\n2,Pot,6\n3,Lid 12",7\n');
  expect(joined.problems).toMatchObject([{ code: "quote_spans_rows", row: 2 }]);
  expect((await readAll("a.csv", 'a,b,c\n1,"Pan,5\n2,Pot,6\n3,Lid 12 ",7\n')).problems).toEqual([]);
});

test.each([
  ["closed by an inch mark", ['A1\t"Cosy throw\t20', "A2\tStool\t35", 'A3\tStone 12"\t15', "A4\tMug\t5"]],
  ["never closed", ['A1\t"Cosy throw\t20', "A2\tStool\t35"]],
  ["met by another", ['A1\t"Cosy throw\t20', 'A2\tThe "Best" stool\t35', 'A3\t"Oak\t15']],
  ["closed on its own line", ['A1\t"Cosy throw\t12"', "A2\tStool\t35"]],
])("reads a tab report whose quote is %s", async (_how, lines) => {
  expect(await readAll("report.txt", `sku\tname\tprice\r\n${lines.join("\r\n")}\r\n`)).toMatchObject({
    rows: lines.map((line) => line.split("\t")),
    numbers: lines.map((_line, at) => at + 2),
    problems: [],
  });
});

test.each([
  [String.raw`"say \"hi\", twice"`, 'say "hi", twice'],
  [String.raw`"Pan, 12\""`, 'Pan, 12"'],
  [String.raw`"{""size"":""12\" pan"",""n"":1}"`, String.raw`{"size":"12\" pan","n":1}`],
  ['"C:\\photos\\"', "C:\\photos\\"],
  ["'4006381333931", "4006381333931"],
  ["'+2.00 D", "+2.00 D"],
  ['="00123"', "00123"],
  ...["'67", "'Tis the season", String.raw`C:\new`].map((kept) => [kept, kept]),
])("reads the exported cell %s as %s", async (cell, value) => {
  expect(await readAll("a.csv", `sku,name,n\n'12-B,${cell},1\nB,"x",2\n`)).toMatchObject({
    rows: [
      ["12-B", value, "1"],
      ["B", "x", "2"],
    ],
    problems: [],
  });
});

test("reads WooCommerce's line breaks in its descriptions, and nowhere else", async () => {
  const text = 'ID,Name,Description,Regular price\n7,a\\nb,"<ul>\r\\n<li>Oak</li>\\n<li>C:\\\\new</li>",35\n';
  expect((await readAll("a.csv", text)).rows).toEqual([["7", "a\\nb", "<ul>\n<li>Oak</li>\n<li>C:\\new</li>", "35"]]);
});

test.each([
  ["Total,,1363.90", 3],
  [',Итого:,"1 363,90 грн"', 3],
  ["Total (2 items),2,$70.00", 3],
  ["Total,Quartz engine oil,35", undefined],
  ["Total,,35\nA2,Lamp,5", undefined],
])("finds in %j the total row %s", async (end, totalRow) => {
  expect((await readAll("a.csv", `SKU,Name,Price\nA1,Stool,35\n${end}\n`)).detected.totalRow).toBe(totalRow);
});

test.each([
  ["Colgate,5\nSensodyne,7\nTotal,3.50", "footer_row"],
  ["Colgate,$5\nSensodyne,$7\nTotal,$14", "footer_row"],
  [`${"Colgate,5\n".repeat(200)}Total,6`, "footer_row"],
  [`${"Colgate,5\n".repeat(200)}Total,1000`, "total_row"],
  ['Colgate,"5,33"\nSensodyne,"7,33"\nTotal,"12,67"', "total_row"],
  ["Sofa,1.299\nLamp,7\nTotal,1.306", "total_row"],
])("holds a last row as full as the others to their sum, case %#", async (rows, code) => {
  const lines = rows.split("\n").length;
  const table = await readAll("a.csv", `Name,Price\n${rows}\n`);
  expect(table.rows).toHaveLength(lines);
  expect(table.warnings).toMatchObject([{ code, row: lines + 1 }]);
  expect(table.detected.totalRow).toBe(code === "total_row" ? lines + 1 : undefined);
});

test.each([1, 15, 16, 17, 500])("reads a cell with %i doubled quotes", async (count) => {
  for (const cell of ['"'.repeat(count), `${'a"'.repeat(count)}z`]) {
    const { rows } = await readAll("a.csv", `a,b\n"${cell.replaceAll('"', '""')}",x\n`);
    expect(rows).toEqual([[cell, "x"]]);
  }
});
