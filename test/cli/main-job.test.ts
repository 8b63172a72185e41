import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";

const STEP = ["--model", "gpt-6-luna", "--prompt", "Title for {{Name}}"];
const RUN = ["run", "catalog.csv", ...STEP, "--yes", "--json", ...QUICK];

test("puts each of 120,000 rows' own answer in its row, and pays for each once", async () => {
  const { rowmill, simulator, readCsv } = await workshop({ "catalog.csv": catalog(120_000) });
  const { code, json } = await rowmill(...RUN);
  expect({ code, state: json.state, done: json.counts.done }).toEqual({ code: 0, state: "finished", done: 120_000 });
  const rows = readCsv("catalog.out.csv");
  expect(rows).toHaveLength(120_000);
  expect(rows.findIndex((row, n) => row.SKU !== `S${n}` || row.result !== answerFor(`Title for Product ${n}`))).toBe(
    -1,
  );
  const bill = simulator.bill();
  expect(bill).toMatchObject({ requests: 120_000, billedTwice: 0, inputFilesStored: 0 });
  expect(bill.batches.map(({ rows }) => rows).sort((a, b) => a - b)).toEqual([19_980, 50_000, 50_000]);
  expect(json.spent_usd).toBeCloseTo(bill.usd, 6);
});

test("pays nothing for a rerun, a reordering or an unused column, and 600 for 600 edits", async () => {
  const { rowmill, simulator, folder, readCsv } = await workshop({ "catalog.csv": catalog(3000) });
  const save = (text: string) => writeFileSync(join(folder, "catalog.csv"), text);
  await rowmill(...RUN);
  expect((await rowmill("run", "catalog.csv")).code).toBe(0);
  const [header, ...lines] = catalog(3000).replaceAll("note", "remark").trimEnd().split("\n");
  save([header, ...lines.reverse()].join("\n"));
  expect((await rowmill("run", "catalog.csv")).code).toBe(0);
  expect(simulator.bill().requests).toBe(3000);
  expect(readCsv("catalog.out.csv")[0]).toMatchObject({
    Note: "remark 2999",
    result: answerFor("Title for Product 2999"),
  });

  save(catalog(3000, (row) => (row % 5 === 0 ? `Edited ${row}` : `Product ${row}`)));
  expect((await rowmill("check", "catalog.csv", "--json")).json.steps).toMatchObject([
    { requests: 600, already_done: 2400 },
  ]);
  await rowmill(...RUN);
  expect(simulator.bill()).toMatchObject({ requests: 3600, billedTwice: 0 });
  expect(readCsv("catalog.out.csv")[5]?.result).toBe(answerFor("Title for Edited 5"));
});
