import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { cellText } from "../../src/connectors/formats/table.ts";
import { readAll } from "./read-all.ts";

const RSS = `<?xml version="1.0"?>
<!-- exported -->
<rss xmlns:g="http://base.google.com/ns/1.0" version="2.0"><channel><title>The shop</title>
<item><g:id>007</g:id><title>Jug &amp; cup &#233;</title><description><![CDATA[<p>Oak &amp; ash</p>]]></description>
  <g:additional_image_link>https://a.example/1.jpg</g:additional_image_link>
  <g:additional_image_link>https://a.example/2.jpg</g:additional_image_link></item>
<item><g:id>8</g:id><g:shipping><g:country>DE</g:country><g:price>4.90 EUR</g:price></g:shipping><title/></item>
</channel></rss>`;

async function records(name: string, content: string | Uint8Array) {
  const { columns, rows } = await readAll(name, content);
  return rows.map((row) =>
    Object.fromEntries(columns.flatMap((column, at) => (cellText(row[at]) ? [[column, cellText(row[at])]] : []))),
  );
}

test("an RSS feed gives a row for each item", async () => {
  expect(await records("feed.xml", RSS)).toEqual([
    {
      id: "007",
      title: "Jug & cup é",
      description: "<p>Oak &amp; ash</p>",
      additional_image_link: "https://a.example/1.jpg\nhttps://a.example/2.jpg",
    },
    { id: "8", shipping: '{"country":"DE","price":"4.90 EUR"}' },
  ]);
});

test("an Atom feed's entries give the product's id, in the encoding that it declares", async () => {
  const atom = `<?xml version="1.0" encoding="ISO-8859-1"?><feed><entry><id>tag:1</id><g:id>A</g:id><title>Crème</title><link href="https://a.example/?a=1&amp;b=2"/></entry></feed>`;
  expect(await records("feed", Buffer.from(atom, "latin1"))).toEqual([
    { id: "A", title: "Crème", link: "https://a.example/?a=1&b=2" },
  ]);
});

test("a feed that is cut anywhere after its first item is refused", async () => {
  for (let length = RSS.indexOf("</item>"); length < RSS.length; length += 7)
    await expect(readAll("feed.xml", RSS.slice(0, length))).rejects.toMatchObject({ code: "damaged_file" });
});

test.each([
  ["a.csv", "SKU;Name\n1;Crème\n"],
  ["a.jsonl", '{"SKU":1,"Name":"Crème"}\n'],
  ["a.xml", RSS],
  ["a.parquet", readFileSync("test/fixtures/parquet/duckdb-gzip.parquet")],
])("%s reads the same when it is packed", async (name, content) => {
  expect(await records(`${name}.gz`, gzipSync(content))).toEqual(await records(name, content));
});

test("a packed file that is cut short gives no rows", async () => {
  const packed = gzipSync(`SKU\n${Array.from({ length: 5000 }, (_, row) => row).join("\n")}`);
  await expect(readAll("a.csv.gz", packed.subarray(0, -20))).rejects.toMatchObject({ code: "damaged_file" });
});
