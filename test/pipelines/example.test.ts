import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { QUICK, workshop } from "../support/rowmill.ts";

const FOLDER = join(import.meta.dirname, "../../examples/pipeline");
const FILES = Object.fromEntries(readdirSync(FOLDER).map((name) => [name, readFileSync(join(FOLDER, name), "utf8")]));
const RUN = ["run", "job.yaml", "--json", ...QUICK];
const STEPS = 11;

test("the example goes from a sample to a feed, and a second week renews only what rests on a change", async () => {
  const { rowmill, simulator, read, readCsv, folder } = await workshop(FILES);
  const bought = async (...flags: string[]) => {
    const before = simulator.bill().requests;
    expect((await rowmill(...RUN, ...flags)).code).toBe(0);
    return simulator.bill().requests - before;
  };
  const { json: report } = await rowmill("check", "job.yaml", "--json");
  expect(report).toMatchObject({ ok: true, steps: Array(STEPS).fill({ requests: 4 }) });
  expect(await bought("--sample", "1")).toBe(STEPS);
  expect(await bought()).toBe(3 * STEPS);

  for (const row of readCsv("catalog.out.csv")) {
    expect(FILES["categories.txt"]?.split("\n")).toContain(row.category);
    expect(row.local_pl).toContain("Translate this product title into Polish");
  }
  const items: Record<string, string>[] = parse(read("public/google.tsv"), {
    columns: true,
    delimiter: "\t",
    quote: false,
  });
  const pictures = items.flatMap((item) => [item.additional_image_link, item.lifestyle_image_link]);
  const paths = pictures.map((url = "") => url.replace("https://shop.example.com/feeds", join(folder, "public")));
  expect(paths).toHaveLength(8);
  for (const path of paths) expect(readFileSync(path, "latin1")).toContain("trainedAlgorithmicMedia");

  writeFileSync(
    join(folder, "catalog.csv"),
    read("catalog.csv").replace("249.00", "199.00").replace("lamp E14", "lamp E27"),
  );
  expect(await bought()).toBe(STEPS);
  writeFileSync(join(folder, "voice.md"), "Be brief.\n");
  // Its answers do not depend on the system prompt, so the titles come back the same.
  expect(await bought()).toBe(4);
  writeFileSync(
    join(folder, "job.yaml"),
    read("job.yaml").replace("nl, pl]", "nl, pl, cs]").replace("pl: Polish", "pl: Polish, cs: Czech"),
  );
  expect(await bought("--keep-done")).toBe(4);
});

test("a title that fails a check is repaired by the stronger model, and only the repair is translated", async () => {
  const { rowmill, simulator } = await workshop(FILES);
  simulator.inject("breaks_check", { model: "claude-haiku-5-5", text: "Free Shipping" });
  expect((await rowmill(...RUN, "--sample", "1")).code).toBe(0);
  expect(simulator.bill().requests).toBe(STEPS + 1);

  const { json } = await rowmill("show", "job.yaml", "--row", "0017", "--step", "copy", "--json");
  const [{ value, requests }] = json.steps;
  expect(requests).toMatchObject([
    { model: "claude-haiku-5-5", error: { check: "banned" }, text: expect.stringContaining("Free Shipping") },
    { model: "claude-sonnet-5-5", purpose: "repair", text: value, body: expect.stringContaining("must not contain") },
  ]);
  const translations = [...simulator.billedPrompts().keys()].filter((prompt) => prompt.startsWith("Translate"));
  expect(translations).toEqual(Array(6).fill(expect.toSatisfy((prompt) => prompt.endsWith(value))));
});
