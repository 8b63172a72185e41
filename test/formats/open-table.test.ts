import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openTable } from "../../src/connectors/formats/open-table.ts";
import { formatOfPath } from "../../src/connectors/formats/table-format.ts";
import { scratch } from "../support/scratch.ts";
import { zipped } from "./make-workbook.ts";
import { readAll, saved, written } from "./read-all.ts";

const XLS = Buffer.from("d0cf11e0a1b11ae10000", "hex");

test("knows a format by its extension, in any case", () => {
  const names = ["a.CSV", "a.tab", "a.txt", "a.Xlsx", "a.json", "a.ndjson", "a.yaml", "csv"];
  expect(names.map(formatOfPath)).toEqual(["csv", "tsv", "tsv", "xlsx", "json", "jsonl", undefined, undefined]);
});

test("refuses a missing file and a folder", async () => {
  const folder = scratch();
  await expect(openTable(join(folder, "a.csv"))).rejects.toMatchObject({ code: "file_not_found" });
  await expect(openTable(folder)).rejects.toMatchObject({ code: "not_a_file" });
});

test.each([
  ["a.csv", ""],
  ["a.csv", "\ufeff\r\n,,\r\n"],
  ["a.xlsx", ""],
  ["a.jsonl", "\n \n"],
])("refuses the empty %s", async (name, content) => {
  await expect(readAll(name, content)).rejects.toMatchObject({ code: "empty_file" });
});

test.each([
  ["a.xls", XLS, /old Excel workbook.*save it as \.xlsx/],
  ["a.csv", XLS, /old Excel workbook/],
  ["a.xlsx", await zipped({ mimetype: "application/vnd.oasis.opendocument.spreadsheet" }, false), /OpenDocument/],
  ["a.ods", await zipped({ "content.xml": "<a/>" }), /not an \.xlsx workbook/],
  ["a.xlsx", "<!DOCTYPE html><p>Sign in</p>", /web page/],
  ["a.csv", gzipSync(gzipSync("a,b\n1,2\n")), /packed twice/],
  ["a.csv", '[{"a": 1}]', /is JSON/],
])("says what the misnamed or foreign %s is", async (name, content, message) => {
  await expect(readAll(name, content)).rejects.toThrow(message);
});

test("reads a workbook named .csv and a CSV named .xlsx", async () => {
  expect((await readAll("a.csv", await written("xlsx", ["a"], [[["1"]]]))).rows).toEqual([["1"]]);
  expect((await readAll("a.xlsx", "a,b\n1,2\n")).rows).toEqual([["1", "2"]]);
});

test.runIf(existsSync("/proc/self/fd")).each(["csv", "json", "xlsx"] as const)(
  "closes a %s file when the loop is left early",
  async (format) => {
    const rows = Array.from({ length: 30_000 }, (_row, at) => [`${at}`.repeat(20)]);
    const path = saved(`a.${format}`, await written(format, ["a"], [rows]));
    const isOpen = () =>
      readdirSync("/proc/self/fd").some((fd) => {
        try {
          return readlinkSync(`/proc/self/fd/${fd}`) === path;
        } catch {
          return false;
        }
      });
    for await (const _chunk of (await openTable(path)).chunks) {
      expect(isOpen()).toBe(true);
      break;
    }
    await expect.poll(isOpen).toBe(false);
  },
);
