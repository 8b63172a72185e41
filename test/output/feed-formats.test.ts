import { hash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import type { Output } from "../../src/definition/job-schema.ts";
import { mediaKey } from "../../src/media/media-file.ts";
import { AWKWARD_TITLES, csvRecords, done, merchantRecords, openShop, type TestRow, xmlItems } from "./shop.ts";

const ROWS = AWKWARD_TITLES.map((title, at): TestRow => [[`-A&${at}`, title], done(title)]);
const ON_ONE_LINE = AWKWARD_TITLES.with(2, "Tab here, line there and on");
const columns = { id: "{{SKU}}", structured_title: "{{copy}}", "Custom Label 0": "{{Title}}" };

const photoShop = () =>
  openShop({
    steps: [{ name: "photo", yields: "image", runIds: false }],
    job: { media: { public_url: "https://cdn.example.com/möbel" } },
  });

test("Merchant text quotes the content of a structured title, and any plain cell that has a quote", async () => {
  const shop = await openShop();
  const written = await shop.write(ROWS, { path: "feed.tsv", format: "merchant", columns });
  expect(written).toMatchObject({ rows: 6, guardedCells: 0, warnings: [] });
  expect(shop.read("feed.tsv").split("\n").slice(0, 2)).toEqual([
    "id\tstructured_title\tcustom_label_0",
    '-A&0\ttrained_algorithmic_media:"Monitor 27"" black: matte, tilting"\t"Monitor 27"" black: matte, tilting"',
  ]);
  const records = merchantRecords(shop.read("feed.tsv"));
  expect(csvRecords(`type:content\n${records.map((record) => record.structured_title).join("\n")}`, ":")).toEqual(
    ON_ONE_LINE.map((content) => ({ type: "trained_algorithmic_media", content })),
  );
  expect(records.map((record) => record.custom_label_0)).toEqual(ON_ONE_LINE);
});

test("Merchant XML is read back by another parser", async () => {
  const shop = await openShop();
  const rows: TestRow[] = [...ROWS, [["bell", ""], done("a\u0007b\uffff \ud83d")]];
  await shop.write(rows, { path: "feed.xml", format: "merchant-xml", columns });
  expect(xmlItems(shop.read("feed.xml"))).toEqual([
    ...ON_ONE_LINE.map((content, at) => ({
      id: `-A&${at}`,
      structured_title: { digital_source_type: "trained_algorithmic_media", content },
      custom_label_0: content,
    })),
    { id: "bell", structured_title: { digital_source_type: "trained_algorithmic_media", content: "a b  \ufffd" } },
  ]);
});

test("Meta gets plain titles and its own spelling of availability, in the syntax of the file's name", async () => {
  const shop = await openShop();
  const columns = { id: "{{SKU}}", title: "{{copy}}", availability: "in_stock" };
  const outputs = ["meta.csv", "meta.tsv", "meta.xml"].map((path): Output => ({ path, format: "meta", columns }));
  await shop.writeAll(ROWS, outputs);
  const expected = ON_ONE_LINE.map((title, at) => ({ id: `-A&${at}`, title, availability: "in stock" }));
  expect(shop.read("meta.csv")).toMatch(/^id,/);
  expect(csvRecords(shop.read("meta.csv"))).toEqual(expected);
  expect(csvRecords(shop.read("meta.tsv"), "\t")).toEqual(expected);
  expect(xmlItems(shop.read("meta.xml"))).toEqual(expected);
});

test("a packed feed for Meta has the syntax of its name without the .gz", async () => {
  const shop = await openShop();
  const columns = { id: "{{SKU}}", title: "{{copy}}" };
  const outputs = ["meta.tsv.gz", "meta.xml.gz"].map((path): Output => ({ path, format: "meta", columns }));
  await shop.writeAll([[["A", "Old"], done("New")]], outputs);
  const unpacked = (name: string) => gunzipSync(readFileSync(join(shop.folder, name))).toString();
  expect(unpacked("meta.tsv.gz")).toBe("id\ttitle\nA\tNew\n");
  expect(xmlItems(unpacked("meta.xml.gz"))).toEqual([{ id: "A", title: "New" }]);
});

test("lists several images, with URLs in ASCII and their own commas encoded", async () => {
  const shop = await photoShop();
  const photos = done("", await shop.image("one"), await shop.image("two", 600, "jpeg"));
  const rows: TestRow[] = [[["A", "https://shop.example.com/w_9,h_9/a b.jpg"], photos]];
  const columns = { id: "{{SKU}}", image_link: "{{photo}}", additional_image_link: "{{Title}}, {{photo}}" };
  const [written] = await shop.writeAll(rows, [
    { path: "feed.tsv", format: "merchant", columns },
    { path: "feed.xml", format: "merchant-xml", columns },
  ]);
  const published = readdirSync(join(shop.folder, "media"));
  const url = (extension: string) =>
    `https://cdn.example.com/m%C3%B6bel/${published.find((name) => name.endsWith(extension))}`;
  const urls = ["https://shop.example.com/w_9%2Ch_9/a%20b.jpg", url("png"), url("jpg")];
  expect(merchantRecords(shop.read("feed.tsv"))).toEqual([
    { id: "A", image_link: urls[1], additional_image_link: urls.join() },
  ]);
  expect(xmlItems(shop.read("feed.xml"))).toEqual([{ id: "A", image_link: urls[1], additional_image_link: urls }]);
  expect(written?.warnings).toMatchObject([{ code: "feed_too_many_urls", column: "image_link" }]);
});

test("an image that is too small, or cannot be tagged, is reported and the last good one stays", async () => {
  const shop = await photoShop();
  const output: Output = {
    path: "feed.tsv",
    format: "merchant",
    columns: { id: "{{SKU}}", lifestyle_image_link: "{{photo}}" },
  };
  const good = await shop.image("good");
  await shop.write(
    [
      [["A"], done("", good)],
      [["B"], done("", good)],
    ],
    output,
  );
  const before = shop.read("feed.tsv");
  const head = (await shop.blobs.get(mediaKey(good.name))).subarray(0, 60);
  const broken = { ...good, name: `${hash("sha256", head).slice(0, 32)}.png` };
  await shop.blobs.put(mediaKey(broken.name), head);
  const written = await shop.write(
    [
      [["A"], done("", await shop.image("small", 599))],
      [["B"], done("", broken)],
    ],
    output,
  );
  expect(written.warnings).toMatchObject([
    { code: "feed_image_too_small", row: 2 },
    { code: "cannot_tag", row: 3 },
  ]);
  expect(shop.read("feed.tsv")).toBe(before);
});

/** The one attribute of one product, as Merchant text and as XML. */
async function written(name: string, own: string, result?: string, format: Output["format"] = "merchant") {
  const shop = await openShop();
  const columns = { id: "{{SKU}}", [name]: result === undefined ? "{{Title}}" : "{{copy}}" };
  const outputs: Output[] = [
    { path: "feed.tsv", format, columns },
    { path: "feed.xml", format: format === "meta" ? format : "merchant-xml", columns },
  ];
  await shop.writeAll([[["A", own], done(result ?? "")]], outputs);
  const { id: _id, ...elements } = xmlItems(shop.read("feed.xml"))[0] ?? {};
  return [shop.read("feed.tsv").split("\n")[1]?.split("\t")[1], Object.values(elements)[0]];
}

test.each<[string, unknown, string, unknown]>([
  [
    "product_highlight",
    ["Oak, oiled", '27" wide', "Light"],
    '"Oak, oiled","27"" wide",Light',
    ["Oak, oiled", '27" wide', "Light"],
  ],
  [
    "additional_image_link",
    ["https://a.example/1,2.jpg", "https://a.example/3.jpg"],
    "https://a.example/1%2C2.jpg,https://a.example/3.jpg",
    ["https://a.example/1%2C2.jpg", "https://a.example/3.jpg"],
  ],
  ["color", ["Red", "Blue"], "Red/Blue", "Red/Blue"],
  [
    "product_detail",
    [{ attribute_value: "16:9", attribute_name: "Ratio" }],
    ':Ratio:"16:9"',
    { attribute_name: "Ratio", attribute_value: "16:9" },
  ],
])("a list in %s becomes several values", async (name, list, text, xml) => {
  expect(await written(name, "", JSON.stringify(list))).toEqual([text, xml]);
});

test.each<[string, string, string, unknown?]>([
  ["product_type", "Home > Pots, Pans", '"Home > Pots, Pans"', "Home > Pots, Pans"],
  ["product_type", '"A, B","C"', '"A, B",C', ["A, B", "C"]],
  ["excluded_destination", "Shopping_ads, Display_ads", "Shopping_ads,Display_ads", ["Shopping_ads", "Display_ads"]],
  ["shipping", "US::Ground:5.00 USD", "US::Ground:5.00 USD", { country: "US", service: "Ground", price: "5.00 USD" }],
  [
    "shipping(country:price)",
    "US:5 USD,CA:9 USD",
    "US:5 USD,CA:9 USD",
    [
      { country: "US", price: "5 USD" },
      { country: "CA", price: "9 USD" },
    ],
  ],
  ["free_shipping_threshold", "US:50 USD", "US:50 USD", { country: "US", price_threshold: "50 USD" }],
  ["price", "19,99 EUR", "19.99 EUR"],
  ["price", "1.299,00EUR", "1299.00 EUR"],
  ["price", "1,299.50 USD", "1299.50 USD"],
  ["link", "https://a.example/?a=b|c&d={e}", "https://a.example/?a=b%7Cc&d=%7Be%7D"],
  [
    "structured_title",
    'trained_algorithmic_media:"27"" desk"',
    'trained_algorithmic_media:"27"" desk"',
    { digital_source_type: "trained_algorithmic_media", content: '27" desk' },
  ],
  ["structured_title", 'default:"Desk"', 'default:"Desk"', { digital_source_type: "default", content: "Desk" }],
])("the input's %s %j is written as the platform takes it", async (name, own, text, xml = text) => {
  expect(await written(name, own)).toEqual([text, xml]);
});

test("Meta's images may be separated by semicolons and bars", async () => {
  const [a, b, c] = ["https://a.example/1.jpg", "https://a.example/2.jpg", "https://a.example/3;w.jpg"];
  const [, xml] = await written("additional_image_link", `${a}; ${b}|${c}`, undefined, "meta");
  expect(xml).toEqual([a, b, "https://a.example/3%3Bw.jpg"]);
});

test("Meta is given no WebP", async () => {
  const shop = await photoShop();
  const output: Output = { path: "meta.csv", format: "meta", columns: { id: "{{SKU}}", image_link: "{{photo}}" } };
  const written = await shop.write([[["A"], done("", await shop.image("one", 600, "webp"))]], output);
  expect(written).toMatchObject({ rows: 0, warnings: [{ code: "feed_image_type" }] });
});
