import { spawn } from "node:child_process";
import { once } from "node:events";
import { linkSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeOutputs } from "../../src/connectors/sinks/write-outputs.ts";
import { csvRecords, done, openShop, type TestRow } from "./shop.ts";

const ROWS: TestRow[] = [[["a", "Lamp"], done("Brass lamp")]];
const drafts = (folder: string) => readdirSync(folder).filter((name) => name.endsWith(".tmp"));

test("never overwrites the input, by any name", async () => {
  const shop = await openShop();
  symlinkSync("catalog.csv", join(shop.folder, "soft.csv"));
  symlinkSync(".", join(shop.folder, "here"));
  linkSync(join(shop.folder, "catalog.csv"), join(shop.folder, "hard.csv"));
  for (const path of ["catalog.csv", "CATALOG.csv", "soft.csv", "hard.csv", "here/catalog.csv"]) {
    expect((await shop.write(ROWS, { path })).error?.code).toBe("output_is_input");
  }
  expect(shop.read("catalog.csv")).toBe("SKU,Title\n");
});

test("an output that cannot be written keeps its old file and does not stop the others", async () => {
  const shop = await openShop();
  writeFileSync(join(shop.folder, "out.xlsx"), "old");
  mkdirSync(join(shop.folder, "folder.csv"));
  const paths = ["out.xlsx", "folder.csv", "catalog.csv/inside.csv", "out.avro", "new/deep/out.csv"];
  const written = await shop.writeAll(
    [[["a", "Lamp"], done("x".repeat(40_000))]],
    paths.map((path) => ({ path })),
  );
  expect(written.map(({ error }) => error?.code)).toEqual([
    "xlsx_limit_exceeded",
    "output_not_writable",
    "output_not_writable",
    "unknown_output_format",
    undefined,
  ]);
  expect(shop.read("out.xlsx")).toBe("old");
  expect(csvRecords(shop.read("new/deep/out.csv"))).toHaveLength(1);
  expect(drafts(shop.folder)).toEqual([]);
});

test("throws when the disk is full or the export is aborted, and leaves the old file", async () => {
  const shop = await openShop();
  const path = join(shop.folder, "out.csv");
  writeFileSync(path, "old");
  const results = shop.results(ROWS);
  async function* chunks() {
    yield* results.chunks();
    throw Object.assign(new Error("no space"), { code: "ENOSPC", syscall: "write" });
  }
  await expect(writeOutputs({ ...results, chunks }, [{ path }], shop.context)).rejects.toThrow("no space");
  await expect(shop.write(ROWS, { path: "out.csv" }, { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
  expect(shop.read("out.csv")).toBe("old");
  expect(drafts(shop.folder)).toEqual([]);
});

test("writes through a link and keeps the file's mode", async () => {
  const shop = await openShop();
  writeFileSync(join(shop.folder, "served.csv"), "old", { mode: 0o640 });
  symlinkSync("served.csv", join(shop.folder, "out.csv"));
  await shop.write(ROWS, { path: "out.csv" });
  expect(lstatSync(join(shop.folder, "out.csv")).isSymbolicLink()).toBe(true);
  expect(shop.read("served.csv")).toContain("Brass lamp");
  expect(statSync(join(shop.folder, "served.csv")).mode & 0o777).toBe(0o640);
});

test("leaves a live writer's draft alone, and removes it once that writer is killed", async () => {
  const shop = await openShop();
  const script = `
    import { replaceFile } from ${JSON.stringify(new URL("../../src/connectors/sinks/files/replace-file.ts", import.meta.url))};
    await replaceFile(process.argv[1], (async function* () {
      yield "half";
      console.log("writing");
      await new Promise((resolve) => process.stdin.on("data", resolve));
    })());`;
  const writer = spawn(process.execPath, [
    "--import",
    "tsx",
    "--input-type=module",
    "-e",
    script,
    join(shop.folder, "out.csv"),
  ]);
  onTestFinished(() => void writer.kill("SIGKILL"));
  await once(writer.stdout, "data");
  await shop.write(ROWS, { path: "out.csv" });
  expect(drafts(shop.folder)).toHaveLength(1);
  writer.kill("SIGKILL");
  await once(writer, "exit");
  expect(shop.read("out.csv")).toContain("Brass lamp");
  await shop.write(ROWS, { path: "out.csv" });
  expect(drafts(shop.folder)).toEqual([]);
});

test("an output is written on a file system that cannot sync a folder", async () => {
  const shop = await openShop();
  const handle = await open(join(shop.folder, "catalog.csv"));
  await handle.close();
  const sync = vi.spyOn(Object.getPrototypeOf(handle), "sync").mockImplementation(async function (this: unknown) {
    if ((await (this as FileHandle).stat()).isDirectory())
      throw Object.assign(new Error("EINVAL: invalid argument, fsync"), { code: "EINVAL", syscall: "fsync" });
  });
  onTestFinished(() => sync.mockRestore());
  const { rows, error } = await shop.write(ROWS, { path: "out.csv" });
  expect({ rows, error }).toEqual({ rows: 1, error: undefined });
});
