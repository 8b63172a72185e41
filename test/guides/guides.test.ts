import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { merchantRecords } from "../output/shop.ts";
import { afterShopifyImport, records } from "../output/shop-import.ts";
import { openGuide } from "./guide.ts";

const titleFor = (name = "") => answerFor(`Write a shop title for ${name}`);

test("the README's command writes the table that it illustrates", async () => {
  const { follow, readCsv, notFollowed } = await openGuide("README.md");
  expect(await follow("rowmill")).toEqual({ exits: [0], billed: 2 });
  const shown = records(/```csv\n(.*?)```/s.exec(readFileSync("README.md", "utf8"))?.[1] ?? "");
  expect(readCsv("catalog.out.csv")).toEqual(shown.map((row) => ({ ...row, result: titleFor(row.Name) })));
  expect(notFollowed()).toEqual([]);
});

test("a first job", async () => {
  const { follow, readCsv, simulator, rowmill, notFollowed } = await openGuide("docs/first-job.md");
  const expectTitles = (file: string, rows: number) => {
    const table = readCsv(file).filter(({ title_status }) => title_status === "done");
    expect(table).toHaveLength(rows);
    for (const { Name, Material, title } of table) expect(title).toBe(titleFor(`${Name}, made of ${Material}.`));
  };
  await follow("1. Describe the job");
  expect(await follow("2. Check it")).toEqual({ exits: [0], billed: 0 });
  expect(await follow("3. Try a sample")).toEqual({ exits: [0], billed: 2 });
  expectTitles("catalog.sample.csv", 2);

  const [unsent] = readCsv("catalog.csv").filter(({ Name = "" }) =>
    [...simulator.billedPrompts().keys()].every((prompt) => !prompt.includes(Name)),
  );
  simulator.inject("truncated", { match: unsent?.Name });
  expect(await follow("4. Run every row")).toEqual({ exits: [2], billed: 2 });
  expectTitles("catalog.out.csv", 3);
  expect(await follow("5. Retry what failed")).toEqual({ exits: [0], billed: 1 });
  expectTitles("catalog.out.csv", 4);

  expect(await follow("6. Change the file and run again")).toEqual({ exits: [0], billed: 2 });
  expectTitles("catalog.out.csv", 5);
  expect((await rowmill("spend", "--json")).json.total.cost_usd).toBeCloseTo(simulator.bill().usd, 6);
  expect(notFollowed()).toEqual([]);
});

test("a Shopify catalog, week after week", async () => {
  const { follow, read, readCsv, write, folder, simulator, rowmill, notFollowed } =
    await openGuide("docs/feed-guide.md");
  const feed = () => merchantRecords(read("public/google.tsv"));
  expect(await follow("1. Write the job")).toEqual({ exits: [0], billed: 0 });
  expect(await follow("2. Check it and try a sample")).toEqual({ exits: [0, 0], billed: 2 });
  expect(read("report.html")).toContain("Reply to");
  expect(["import.csv", "public"].filter((name) => existsSync(join(folder, name)))).toEqual([]);

  expect(await follow("3. Run it")).toEqual({ exits: [0], billed: 1 });
  const imported = readCsv("import.csv");
  expect(imported.map(({ Handle }) => Handle)).toEqual(["oak-table", "oak-table", "desk-lamp", "wool-throw"]);
  expect(imported[0]).not.toHaveProperty("Variant Price");
  const [small, large, lamp, wool] = feed();
  const title = `trained_algorithmic_media:"${imported[0]?.Title}"`;
  expect(title).toContain("Reply to");
  expect(small).toMatchObject({ id: "TABLE-S", structured_title: title, availability: "in_stock" });
  expect(large).toMatchObject({ id: "TABLE-L", structured_title: title, availability: "out_of_stock" });

  const exported = afterShopifyImport(read("products_export.csv"), read("import.csv"))
    .replace("129.00", "119.00")
    .replace(imported[2]?.["Body (HTML)"] ?? "", "<p>Brass desk lamp with a dimmer.</p>");
  const stool =
    "pine-stool,STOOL PINE,<p>Pine stool.</p>,Acme,active,Title,Default Title,STOOL,5,39.00,https://shop.example.com/stool.jpg";
  write("products_export.csv", `${exported}\r\n${stool}\r\n`);
  expect(await follow("6. The second week")).toEqual({ exits: [0], billed: 2 });
  expect(readCsv("import.csv").map(({ Handle }) => Handle)).toEqual(["desk-lamp", "pine-stool"]);
  expect(feed()).toEqual([
    { ...small, price: "119.00 USD" },
    large,
    expect.objectContaining({
      id: "LAMP",
      structured_title: expect.toSatisfy((now) => now !== lamp?.structured_title),
    }),
    wool,
    expect.objectContaining({ id: "STOOL" }),
  ]);
  const published = [read("import.csv"), read("public/google.tsv")];
  write("products_export.csv", `${exported.split(/\r?\n/, 2).join("\n")}\n`);
  expect((await rowmill("run", "job.yaml", "--json")).json).toMatchObject({ state: "paused", reason: "feed_shrinks" });
  expect([read("import.csv"), read("public/google.tsv")]).toEqual(published);
  expect(simulator.bill()).toMatchObject({ requests: 5, billedTwice: 0 });
  expect(notFollowed()).toEqual([]);
});

test("a chain with checks", async () => {
  const { follow, read, readCsv, write, simulator, notFollowed } = await openGuide("docs/chain-guide.md");
  const statuses = () => readCsv("catalog.out.csv").map((row) => `${row.copy_status} ${row.german_status}`);
  await follow("1. Write the chain");
  expect(await follow("2. Read the plan")).toEqual({ exits: [0], billed: 0 });

  const breaking = { text: "free shipping", field: "title" };
  simulator.inject("breaks_check", { ...breaking, match: "LAMP", model: "claude-haiku-5-5" });
  simulator.inject("breaks_check", { ...breaking, match: "THROW", model: "claude-haiku-5-5" });
  simulator.inject("breaks_check", { ...breaking, match: "THROW", model: "claude-sonnet-5-5" });
  // Three sets of facts, three titles, two repairs, two verdicts and two translations.
  expect(await follow("3. Run it")).toEqual({ exits: [2], billed: 12 });
  expect(statuses()).toEqual(["done done", "done done", "failed blocked"]);
  expect(readCsv("catalog.out.csv")[2]).toMatchObject({ copy_title: "", german: "" });

  expect(await follow("4. Look into a failure, and retry it")).toEqual({ exits: [0, 0], billed: 3 });
  expect(statuses()).toEqual(Array(3).fill("done done"));
  for (const { copy_title, german } of readCsv("catalog.out.csv")) {
    expect(copy_title).not.toContain("free shipping");
    expect(german).toBe(answerFor(`Translate this product title into German: ${copy_title}`));
  }

  write("job.yaml", read("job.yaml").replace("into German", "into Swiss German"));
  expect(await follow("5. Change one step")).toEqual({ exits: [0], billed: 3 });
  expect(notFollowed()).toEqual([]);
});

test("a local model", async () => {
  const { follow, readCsv, environment, simulator, rowmill, notFollowed } = await openGuide("docs/model-servers.md");
  Object.assign(environment, {
    OLLAMA_BASE_URL: environment.OPENAI_BASE_URL,
    OLLAMA_API_KEY: environment.OPENAI_API_KEY,
  });
  expect(await follow("A first run with Ollama")).toEqual({ exits: [0, 0], billed: 3 });
  expect(readCsv("catalog.out.csv").map(({ result }) => result)).toEqual(
    readCsv("catalog.csv").map(({ Name }) => titleFor(Name)),
  );
  expect(simulator.bill()).toMatchObject({ liveRequests: 3, creates: 0, billedTwice: 0 });
  expect((await rowmill("spend", "--json")).json.total).toMatchObject({ requests: 3, cost_usd: 0 });
  expect(notFollowed()).toEqual([]);
});
