import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { JobResults } from "../../src/connectors/sinks/job-results.ts";
import { writeOutputs } from "../../src/connectors/sinks/write-outputs.ts";
import * as rowmill from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { mill } from "../support/mill.ts";
import { csvRecords, done, failed, merchantRecords, openShop, pending, type TestRow } from "./shop.ts";
import { afterShopifyImport, afterWooCommerceImport, records } from "./shop-import.ts";

const SHOPIFY = `Handle,Title,Body (HTML),Vendor,Tags,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,Image Src,Image Position,Status
lens,+2.00 D lens,"<ul><li>Glass</li></ul><a href=""/care"">Care</a>",Optik,eyes,Power,+2.00 D,'10042,3,19.00,https://img.example.com/l1.jpg,1,active
lens,,,,,,+2.50 D,'10043,0,21.00,,,
lens,,,,,,,,,,https://img.example.com/l2.jpg,2,
mug,Mug,Blue,Kiln,,Title,Default Title,,5,9.50,https://img.example.com/m.jpg,1,active
cup,Cup,Red,Kiln,tea,Title,Default Title,C1,5,7.00,https://img.example.com/c.jpg,1,draft
`;
const WOOCOMMERCE = String.raw`ID,Type,SKU,Name,Published,Description,In stock?,Regular price,Images,Parent
12,variation,T-S,Tee - S,1,,1,10,,TEE
11,variable,TEE,Tee,1,<ul>\n<li>Cotton</li>\n</ul>,1,,"https://img.example.com/t.jpg, https://img.example.com/u.jpg",
20,simple,,'+2.00 D lens,1,Glass,0,19,https://img.example.com/l.jpg,
30,variable,,Cap,1,Wool,1,,https://img.example.com/c.jpg,
31,variation,,Cap - Red,1,,1,8,https://img.example.com/r.jpg,id:30
`;

/** The job that `init` writes for an export, with its feeds switched on. */
async function initialised(exported: string) {
  const site = await mill();
  site.save(exported);
  const { path } = await rowmill.init(join(site.folder, "catalog.csv"));
  const [steps, outputs = ""] = readFileSync(path, "utf8").split("\noutputs:");
  writeFileSync(path, `${steps}\noutputs:${outputs.replace(/^( *)# /gm, "$1")}`);
  return {
    ...site,
    path,
    run: (more: rowmill.RunOptions = {}) => rowmill.run(path, { ...site.options, ...more }),
    check: () => rowmill.check(path, site.options),
    read: (name: string) => readFileSync(join(site.folder, name), "utf8"),
  };
}

const without = (rows: Record<string, string>[], ...columns: string[]) =>
  rows.map((row) => Object.entries(row).filter(([name]) => !columns.includes(name)));

test("a Shopify export goes from init to an import file and both feeds, and the next export buys nothing", async () => {
  const shop = await initialised(SHOPIFY);
  const status = await shop.run();
  expect(status).toMatchObject({ state: "finished", counts: { done: 5 }, grouped_counts: { done: 3 } });
  expect(status.outputs.flatMap(({ warnings, error }) => [...warnings, ...(error ? [error] : [])])).toEqual([]);

  const file = shop.read("catalog.import.csv");
  expect(file).toMatch(
    /^Handle,Title,Body \(HTML\),Option1 Name,Option1 Value,Image Src,Image Position,Status\n[^\r]*$/,
  );
  const next = afterShopifyImport(SHOPIFY, file);
  expect(without(records(next), "Title", "Body (HTML)")).toEqual(without(records(SHOPIFY), "Title", "Body (HTML)"));
  const titles = records(next).map(({ Title }) => Title);
  expect(titles.map((title) => title?.startsWith("Reply to"))).toEqual([true, false, false, true, true]);

  const meta = csvRecords(shop.read("catalog.meta.csv"));
  expect(meta).toMatchObject([
    { id: "10042", title: titles[0], brand: "Optik", availability: "in stock" },
    { id: "10043", title: titles[0], brand: "Optik", availability: "out of stock", price: "21.00 USD" },
    { id: "mug", title: titles[3] },
  ]);
  expect(meta[1]?.image_link).toBe("https://img.example.com/l1.jpg");
  expect(merchantRecords(shop.read("catalog.feed.tsv")).map(({ id }) => id)).toEqual(["10042", "10043", "mug"]);

  shop.save(next);
  expect(await shop.check()).toMatchObject({ returned_rows: 3, steps: [{ requests: 0 }] });
  expect((await shop.run()).spent_usd).toBe(status.spent_usd);
  expect(records(shop.read("catalog.import.csv"))).toEqual([]);
  expect(csvRecords(shop.read("catalog.meta.csv"))).toEqual(meta);
});

test("a WooCommerce export does the same, and its variations have their parent's result in the feeds", async () => {
  const shop = await initialised(WOOCOMMERCE);
  const status = await shop.run();
  expect(status).toMatchObject({ state: "finished", counts: { done: 5 }, grouped_counts: { done: 3 } });
  const file = shop.read("catalog.import.csv");
  expect(file).toMatch(/^ID,Name,Description\n/);
  const [tee, lens, cap] = records(file);
  expect([tee?.ID, lens?.ID, cap?.ID]).toEqual(["11", "20", "30"]);
  expect(csvRecords(shop.read("catalog.meta.csv"))).toMatchObject([
    { id: "12", title: tee?.Name, image_link: "https://img.example.com/t.jpg" },
    { id: "20", title: lens?.Name, availability: "out of stock" },
    { id: "31", title: cap?.Name, image_link: "https://img.example.com/r.jpg" },
  ]);

  shop.save(afterWooCommerceImport(WOOCOMMERCE, file));
  expect(await shop.check()).toMatchObject({ returned_rows: 3, steps: [{ requests: 0 }] });
  expect((await shop.run()).spent_usd).toBe(status.spent_usd);
  expect(records(shop.read("catalog.import.csv"))).toEqual([]);

  const redone = await rowmill.retry(shop.path, { ...shop.options, rows: ["id:30"], set: ["prompt=Other {{Name}}"] });
  expect(redone.outputs[1]).toMatchObject({ rows: 1 });
  expect(records(shop.read("catalog.import.csv"))).toMatchObject([
    { ID: "30", Name: expect.stringContaining("Other Cap") },
  ]);
});

test("a sample counts products, and so does a failure", async () => {
  const shop = await initialised(SHOPIFY);
  shop.simulator.inject("refused", { match: "lens", times: Number.POSITIVE_INFINITY });
  await shop.run({ sample: 3 });
  expect(csvRecords(shop.read("catalog.sample.csv")).map(({ Handle }) => Handle)).toEqual(["lens", "mug", "cup"]);
  expect(await shop.run()).toMatchObject({
    counts: { done: 2, failed: 3 },
    grouped_counts: { done: 2, failed: 1 },
    errors: [{ count: 1 }],
  });
  expect(records(shop.read("catalog.import.csv")).map(({ Handle }) => Handle)).toEqual(["mug", "cup"]);
});

async function replacing(replace: Record<string, string>, prompt = "{{Title}} {{Body (HTML)}}") {
  const site = await mill({ step: { prompt, group_by: "Handle", when: "{{Title}}" } });
  site.save(SHOPIFY);
  Object.assign(site.job, { key: undefined, outputs: [{ path: "import.csv", format: "shopify", replace }] });
  return { ...site, file: () => readFileSync(join(site.folder, "import.csv"), "utf8") };
}

test("a template that adds to its own column does not add again each week", async () => {
  const shop = await replacing({ Tags: "{{Tags}}, {{result | slice: -9, 8}} new" });
  await shop.run();
  expect(records(shop.file())[0]?.Tags).toMatch(/^eyes, \w{8} new$/);
  const next = afterShopifyImport(SHOPIFY, shop.file());
  shop.save(next);
  await shop.run();
  expect(records(shop.file())).toEqual([]);
});

test("what was delivered before a redo is still our own when it comes back", async () => {
  const shop = await replacing({ Title: "{{result}} | {{Vendor}}" }, "{{Title}}");
  await shop.run();
  const next = afterShopifyImport(SHOPIFY, shop.file());
  await shop.retry({ rows: ["mug"], set: ["prompt=Again {{Title}}"] });
  shop.save(next);
  expect(await shop.check()).toMatchObject({ returned_rows: 3, steps: [{ requests: 0 }] });
});

test("only a column that is written back can hold our own output", async () => {
  const shop = await replacing({ Title: "{{result}}" });
  await shop.run();
  shop.save(SHOPIFY.replace(",Blue,", `,${answerFor("Mug Blue")},`));
  expect(await shop.check()).toMatchObject({ returned_rows: 0, steps: [{ requests: 1 }] });
});

test.each([
  [{ "Variant Price": "1" }, "shop_column_refused"],
  [{ "Variant Inventory Qty": "1" }, "shop_column_refused"],
  [{ Handle: "{{result}}" }, "shop_column_refused"],
  [{ "Option1 Value": "{{result}}" }, "shop_column_refused"],
  [{ "SEO Title": "{{result}}" }, "unknown_column"],
  [{}, "output_setting_invalid"],
])("replacing %j is refused before anything is sent", async (replace, code) => {
  expect((await (await replacing(replace)).check()).problems).toMatchObject([{ code }]);
});

const text = (name: string) => ({ name, yields: "text", runIds: false }) as const;

test("a cell that is not done, or is blank, keeps the product's own value, and a sorted product is put together", async () => {
  const columns = ["Handle", "Title", "Body (HTML)", "Option1 Value", "Variant Price"];
  const shop = await openShop({ columns, steps: [text("name"), text("body")] });
  const rows: TestRow[] = [
    [["a", "", "", "-L", "2"], done("=A"), failed()],
    [["b", "B", "Own b", "S", "1"], pending, done(" ")],
    [["a", "A", "Own a", "+S", "1"], done("=A"), failed()],
    [["c", "C", "Own c", "S", "1"], done("C"), done("<img src=x onerror=go()>")],
  ];
  const replace = { Title: "{{name}}", "Body (HTML)": "<p>{{body}}</p>" };
  const written = await shop.write(rows, { path: "import.csv", format: "shopify", replace });
  expect(shop.read("import.csv")).toBe("Handle,Title,Body (HTML),Option1 Value\na,=A,Own a,+S\na,,,-L\n");
  expect(written.warnings).toMatchObject([{ code: "shop_value_refused", row: 5 }]);
});

test("WooCommerce gets its own values back without the export's guard, and a backslash stays one", async () => {
  const site = await mill({ step: { prompt: "{{Name}}", when: '{% if SKU == "A" %}yes{% endif %}' } });
  site.save(String.raw`ID,SKU,Name,Regular price,Description
1,A,'+2.00 D,5,Old
,B,Old,5,One\nTwo \\n
`);
  const replace = { Name: '{% if SKU == "B" %}New{% endif %}', Description: String.raw`{{result}} in C:\new` };
  site.job.outputs = [{ path: "import.csv", format: "woocommerce", replace }];
  await site.run();
  expect(records(readFileSync(join(site.folder, "import.csv"), "utf8"))).toEqual([
    { ID: "1", SKU: "A", Name: "+2.00 D", Description: String.raw`${answerFor("+2.00 D")} in C:\\new` },
    { ID: "", SKU: "B", Name: "New", Description: "One\nTwo \\\\n" },
  ]);
});

test("Shopify's file is cut between products at 15 MB, and a part that is no longer needed is emptied", async () => {
  const shop = await openShop({ columns: ["Handle", "Title", "Body (HTML)", "Option1 Value"] });
  const body = done("é".repeat(1_000_000));
  const rows = [..."abcdefghi"].flatMap((handle): TestRow[] => [
    [[handle, "T", "", "S"], body],
    [[handle, "", "", "L"], body],
  ]);
  const output: rowmill.Output = { path: "import.csv", format: "shopify", replace: { "Body (HTML)": "{{copy}}" } };
  expect((await shop.writeAll(rows, [output])).map((part) => part.rows)).toEqual([14, 4]);
  for (const name of readdirSync(shop.folder)) expect(statSync(join(shop.folder, name)).size).toBeLessThan(15e6);
  expect(shop.read("import.part2.csv").replaceAll("é", "")).toMatch(/\nh,T,,S\nh,,,L\ni,T,,S\ni,,,L\n$/);
  await shop.writeAll(rows.slice(0, 2), [output]);
  expect(shop.read("import.part2.csv")).toBe("Handle,Title,Body (HTML),Option1 Value\n");
});

test("an import file of approved rows alone has all its parts", async () => {
  const shop = await openShop({ columns: ["Handle", "Title", "Body (HTML)"] });
  const body = done("é".repeat(2_000_000));
  const results: JobResults = {
    ...shop.results([..."abcde"].map((handle): TestRow => [[handle, "T", ""], body])),
    withOptional: async (rows) => rows.map((row) => ({ ...row, optional: [String(row.index > 0)] })),
  };
  const output: rowmill.Output = {
    path: join(shop.folder, "import.csv"),
    format: "shopify",
    when: "{{copy_approved}}",
    replace: { "Body (HTML)": "{{copy}}" },
  };
  expect((await writeOutputs(results, [output], shop.context)).map((part) => part.rows)).toEqual([3, 1]);
  expect(shop.read("import.part2.csv").replaceAll("é", "")).toBe("Handle,Title,Body (HTML)\ne,T,\n");
});

test("replace and raw_cells work on any table", async () => {
  const shop = await openShop();
  const rows: TestRow[] = [
    [["+A 1", "Old"], done("New")],
    [["B", "Own"], failed()],
  ];
  const replace = { title: "{{copy}}" };
  await shop.writeAll(rows, [
    { path: "raw.csv", replace, raw_cells: true },
    { path: "guarded.csv", replace },
    { path: "out.jsonl", replace },
  ]);
  expect(shop.read("raw.csv")).toBe("\ufeffSKU,Title\r\n+A 1,New\r\nB,Own\r\n");
  expect(shop.read("guarded.csv")).toContain("'+A 1,New");
  expect(shop.read("out.jsonl")).toBe('{"SKU":"+A 1","Title":"New"}\n{"SKU":"B","Title":"Own"}\n');
});

/** A job whose step gives every product `value`, in the field `result_v`. */
async function answering(value: string | string[], replace: Record<string, string>, prompt?: string) {
  const shop = await replacing(replace, prompt);
  const v = Array.isArray(value) ? { type: "array", minItems: 1, items: { enum: value } } : { enum: [value] };
  shop.step.schema = { type: "object", properties: { v }, required: ["v"] };
  shop.job.outputs?.push({ path: "table.csv", replace });
  return { ...shop, table: () => records(readFileSync(join(shop.folder, "table.csv"), "utf8")) };
}

test.each(["{{Title}} {{Body (HTML)}}", "{{Title}}"])(
  "markup that the shop has added to our text stays, week after week, with the prompt %s",
  async (prompt) => {
    const shop = await answering("<p>Blue & new</p>", { "Body (HTML)": "{{result_v}}" }, prompt);
    const { spent_usd } = await shop.run();
    const next = afterShopifyImport(SHOPIFY, shop.file());
    for (const edited of ["<p>Blue &amp; <a href=/new>new</a></p><img src=a.jpg>", "<p>Blue &amp; new<br></p>"]) {
      shop.save(next.replaceAll("<p>Blue & new</p>", edited));
      expect(await shop.run()).toMatchObject({ spent_usd });
      expect(records(shop.file())).toEqual([]);
      expect(shop.table()[0]?.["Body (HTML)"]).toBe(edited);
    }
    shop.job.outputs = [{ path: "import.csv", format: "shopify", replace: { "Body (HTML)": "{{result_v}} Sale" } }];
    await shop.run();
    expect(records(shop.file())[0]?.["Body (HTML)"]).toBe("<p>Blue & new</p> Sale");
  },
);

test("a first answer that differs from the original in markup alone is written", async () => {
  const shop = await answering("<p>Blue</p>", { "Body (HTML)": "{{result_v}}" });
  await shop.run();
  shop.save(SHOPIFY.replace("9.50", "9.90"));
  await shop.run();
  expect(records(shop.file())[3]).toMatchObject({ Handle: "mug", "Body (HTML)": "<p>Blue</p>" });
});

test("tags that come back sorted are our own, and no change", async () => {
  const shop = await answering(["ash"], { Tags: "{{Tags}}, {{result_v}}" }, "{{Title}} {{Tags}}");
  const { spent_usd } = await shop.run();
  expect(records(shop.file()).map(({ Tags }) => Tags)).toEqual(["eyes, ash", "", "", "ash", "tea, ash"]);
  shop.save(afterShopifyImport(SHOPIFY, shop.file()));
  expect(await shop.run()).toMatchObject({ spent_usd });
  expect(records(shop.file())).toEqual([]);
  expect(shop.table()[0]?.Tags).toBe("ash, eyes");
});

test.each([
  ["shopify", "Tags", "{{copy_v}}", ["oak", "seat"], "oak, seat"],
  ["shopify", "Tags", "{{Tags}}, {{copy_v | reverse}}", ["oak", "Own"], "own, oak"],
  ["shopify", "Tags", "{{copy_v}}, {{Tags}}", ["own"], undefined],
  ["shopify", "Tags", "{{copy_v}}", [], undefined],
  ["shopify", "Wood (product.metafields.custom.wood)", "{{copy_v}}", ["oak", "ash"], "oak; ash"],
  ["shopify", "Description", '{{copy_v | join: "/"}}', ["oak", "ash"], "oak/ash"],
  ["shopify", "Description", "{{copy_v | json}}", ["oak"], '["oak"]'],
  ["woocommerce", "Tags", "{{copy_v}}", ["oak", "a, b"], String.raw`oak, a\, b`],
  ["shopify", "Description", "{{copy_v}}", "<p>&nbsp;<br></p>", undefined],
  ["shopify", "Description", "{{copy_v}} Free delivery", "<p></p>", undefined],
  ["shopify", "Description", "{{copy_v}}", "<p><img src=a.jpg></p>", "<p><img src=a.jpg></p>"],
  ["shopify", "Title", "{{copy_v}}", "Oak\r\nstool\n", "Oak stool"],
  ["woocommerce", "Name", "{{copy_v}}", "Oak\nstool", "Oak stool"],
] as const)("for %s, %s as %s of %j is %j", async (format, column, template, v, expected) => {
  const columns = [...new Set(["Handle", "ID", "Title", column])];
  const shop = await openShop({ columns, steps: [{ ...text("copy"), fields: ["v"] }] });
  const row: TestRow = [columns.map(() => "own"), done(JSON.stringify({ v }))];
  expect((await shop.write([row], { path: "i.csv", format, replace: { [column]: template } })).error).toBeUndefined();
  expect(records(shop.read("i.csv"))[0]?.[column]).toBe(expected);
});

const TRANSLATED = `ID,Type,SKU,Name,Description,Regular price,Parent
1,simple,D,Stool,Oak,5,
2,simple,D,Hocker,Eiche,5,
`;

test("two simple products with one SKU each get their own text", async () => {
  const shop = await initialised(TRANSLATED);
  expect(await shop.run()).toMatchObject({ grouped_counts: { done: 2 } });
  expect(new Set(records(shop.read("catalog.import.csv")).map(({ Name }) => Name)).size).toBe(2);
});

test("two products in one group are a problem, and both keep their own text", async () => {
  const shop = await initialised(TRANSLATED.replaceAll("simple", "variable"));
  expect((await shop.check()).problems).toMatchObject([{ code: "products_grouped", row: 3 }]);
  await shop.run({ skipInvalid: true });
  expect(records(shop.read("catalog.import.csv"))).toEqual([]);
});

test("a product that joins another's group at its top does not get that one's text", async () => {
  const [header, first, second] = TRANSLATED.replaceAll("simple", "variable").split("\n");
  const shop = await initialised(`${header}\n${second}\n`);
  await shop.run();
  const [other] = records(shop.read("catalog.import.csv"));
  shop.save(`${header}\n${first}\n${second}\n`);
  await shop.run({ skipInvalid: true });
  const written = records(shop.read("catalog.import.csv"));
  expect(written.map(({ Name }) => Name)).not.toContain(other?.Name);
});

test("an output that no check has seen writes no text onto the products of one group", async () => {
  const job = { steps: { copy: { prompt: "{{Name}}", group_by: "SKU" } } };
  const shop = await openShop({ columns: ["ID", "Type", "SKU", "Name", "Regular price"], job });
  const rows = ["D", "D", "E"].map((sku, at): TestRow => [[`${at}`, "simple", sku, "Own", "5"], done("New")]);
  const replace = { Name: "{{copy}}" };
  const written = await shop.writeAll(rows, [
    { path: "import.csv", format: "woocommerce", replace },
    { path: "table.csv", replace },
  ]);
  expect(shop.read("import.csv")).toBe("ID,Name\n2,New\n");
  expect(records(shop.read("table.csv")).map(({ Name }) => Name)).toEqual(["Own", "Own", "New"]);
  for (const { warnings } of written)
    expect(warnings.map(({ code }) => code)).toEqual(Array(2).fill("products_grouped"));
});

test("products may share a group for their tags", async () => {
  const shop = await replacing({ Tags: "{{result}}" });
  shop.step.group_by = "Vendor";
  expect((await shop.check()).problems).toEqual([]);
});

test("a new handle is a new product, and replaces no cell", async () => {
  const shop = await replacing({ Title: "{{result}}" });
  await shop.run();
  shop.save(afterShopifyImport(SHOPIFY, shop.file()).replaceAll("\nlens,", "\nglass,").replace("C1", ""));
  expect((await shop.check()).steps).toMatchObject([{ requests: 1, replaces: 0 }]);
});

test("init's feeds for WooCommerce list what is for sale, at the price of the day", async () => {
  const shop =
    await initialised(String.raw`ID,Type,SKU,"GTIN, UPC, EAN, or ISBN",Name,Published,Description,In stock?,Sale price,Date sale price starts,Date sale price ends,Regular price,Images,Parent
1,variable,T,,Tee,0,Private,1,,,,,https://e.example.com/t.jpg,
2,variation,TS,,Tee - S,1,,1,,,,10,,T
3,simple,S,4006381333931,Over,1,a,backorder,5,2025-01-01 0:00:00,2025-01-31 23:59:59,10,"https://e.example.com/w_1,h_1/t.jpg, https://e.example.com/u.jpg",
4,variable,,,Cap,1,b,1,,,,,"https://e.example.com/w_1\,h_1/c.jpg,https://e.example.com/u.jpg",
5,variation,,,Cap - S,1,,0,5,,2025-02-01 23:59:59,10,,id:4
6,variation,,,Cap - M,0,,1,,,,10,,id:4
7,variation,,,Cap - L,1,,1,5,,,10,,id:4
`);
  await shop.run();
  const expected = [
    {
      availability: "in stock",
      gtin: "4006381333931",
      image_link: "https://e.example.com/w_1%2Ch_1/t.jpg",
      item_group_id: "",
      sale_price_effective_date: "2025-01-01T00:00+0000/2025-01-31T23:59+0000",
    },
    {
      availability: "out of stock",
      image_link: "https://e.example.com/w_1%2Ch_1/c.jpg",
      item_group_id: "4",
      sale_price_effective_date: "2000-01-01T00:00+0000/2025-02-01T23:59+0000",
    },
    { id: "7", sale_price: "5 USD", sale_price_effective_date: "" },
  ];
  expect(csvRecords(shop.read("catalog.meta.csv"))).toMatchObject(expected);
  expect(merchantRecords(shop.read("catalog.feed.tsv")).map(({ id }) => id)).toEqual(["gla_3", "gla_5", "gla_7"]);
});

test("init's feeds for Shopify do the same", async () => {
  const long = `${"a".repeat(30)}-${"b".repeat(30)}`;
  const shop =
    await initialised(`Title,URL handle,Description,Published on online store,Status,SKU,Barcode,Option1 name,Option1 value,Price,Inventory quantity,Inventory tracker,Continue selling when out of stock,Product image URL
Tee,tee,T,TRUE,active,1,'4006381333931,Color,red,10,0,shopify,deny,https://c.example.com/1.jpg
,tee,,,,2,,,blue,10,0,shopify,CONTINUE,
Hidden,hid,H,FALSE,active,3,,Size,S,10,4,shopify,deny,https://c.example.com/4.jpg
,hid,,,,4,,,M,10,4,shopify,deny,
Mug,mug,M,TRUE,Active,5,,Title,Default Title,10,4,shopify,deny,https://c.example.com/5.jpg
Long,${long},L,,active,6,,Size,S,10,4,shopify,deny,https://c.example.com/6.jpg
`);
  await shop.run();
  expect(csvRecords(shop.read("catalog.meta.csv"))).toMatchObject([
    { id: "1", availability: "out of stock", gtin: "4006381333931", item_group_id: "tee" },
    { id: "2", availability: "in stock", gtin: "", item_group_id: "tee" },
    { id: "5", item_group_id: "" },
    { id: "6", item_group_id: expect.stringMatching(/^[0-9a-f]{32}$/) },
  ]);
});

test("what several feeds mind in a cell is said once, and names them", async () => {
  const site = await mill();
  site.save("SKU,Name,Price,Shipping\nA,Mug,0 USD,US:5 USD\n");
  const columns = { id: "{{SKU}}", price: "{{Price}}", shipping: "{{Shipping}}" };
  site.job.outputs = [
    { path: "g.tsv", format: "merchant", columns },
    { path: "g.xml", format: "merchant-xml", columns },
  ];
  expect(await site.check()).toMatchObject({
    warnings: [{ code: "feed_price_malformed", message: expect.stringMatching(/ for g\.tsv, g\.xml\.$/) }],
    problems: [{ code: "feed_parts_invalid", message: expect.stringMatching(/ for g\.xml\.$/) }],
  });
});
