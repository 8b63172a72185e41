import { createWriteStream, existsSync, mkdirSync, renameSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { TableFormat } from "../src/connectors/formats/table.ts";
import { writeTable } from "../src/connectors/formats/write-table.ts";
import { seededRandom } from "../src/simulator/random.ts";

export const PROMPT = "Write a shop title for {{Title}} by {{Vendor}}. {{Body (HTML)}}";
export const IMAGE_PROMPT = "{{Title}} in a sunlit living room";

const COLUMNS = ["SKU", "Title", "Vendor", "Price", "Body (HTML)"];
const WORDS =
  "solid oak walnut linen brass table lamp shelf tray chair soft hand oiled finish with and for every room sturdy light natural grain easy care frame".split(
    " ",
  );
const ROWS_PER_CHUNK = 2000;

/** Rows of about 480 bytes, with HTML that holds commas, quotes and a line break. One in 20 is not ASCII. */
function* rowChunks(count: number): Generator<string[][]> {
  const random = seededRandom(7);
  const words = (length: number): string =>
    Array.from({ length }, () => WORDS[Math.floor(random() * WORDS.length)]).join(" ");
  for (let from = 0; from < count; from += ROWS_PER_CHUNK) {
    yield Array.from({ length: Math.min(ROWS_PER_CHUNK, count - from) }, (_, offset) => [
      `SKU-${String(from + offset).padStart(7, "0")}`,
      `${words(4)} ${from + offset}`,
      (from + offset) % 20 === 0 ? "Maison Crème" : "North Joinery",
      (random() * 400).toFixed(2),
      `<p class="lead">${words(22)}, ${words(18)}.</p>\n<ul><li>${words(9)}</li><li>${words(9)} &amp; ${words(3)}</li></ul>`,
    ]);
  }
}

/** Inputs are made once, and kept in the temporary folder for later runs. */
async function kept(
  name: string,
  content: () => AsyncIterable<Uint8Array | string> | Iterable<string>,
): Promise<string> {
  const folder = join(tmpdir(), "rowmill-bench-inputs");
  const path = join(folder, name);
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  await pipeline(content(), createWriteStream(`${path}.part`));
  renameSync(`${path}.part`, path);
  return path;
}

export function catalog(rows: number, format: TableFormat = "csv"): Promise<string> {
  async function* chunks(): AsyncGenerator<string[][]> {
    yield* rowChunks(rows);
  }
  return kept(`catalog-${rows}.${format}`, () => writeTable(format, COLUMNS, chunks(), {}));
}

export function batchLines(rows: number): Promise<string> {
  return kept(`lines-${rows}.jsonl`, function* () {
    for (const chunk of rowChunks(rows)) {
      const lines = chunk.map(([sku, title, , , html]) => ({
        custom_id: sku,
        method: "POST",
        url: "/v1/responses",
        body: { model: "gpt-6-luna", input: `${title}. ${html}` },
      }));
      yield lines.map((line) => `${JSON.stringify(line)}\n`).join("");
    }
  });
}

/** About 280 bytes an item. */
export function sumeItems(rows: number): Promise<string> {
  return kept(`items-${rows}.json`, function* () {
    let separator = "[";
    for (const chunk of rowChunks(rows)) {
      const items = chunk.map(([sku, title, vendor, price, html]) => ({
        instruction: `A clip of ${title}`,
        input: { sku, brand: { name: vendor }, price: Number(price), seconds: 8, notes: html?.slice(16, 106) },
        generation_spend_cap_usd: 2,
      }));
      yield separator + items.map((item) => JSON.stringify(item)).join(",\n");
      separator = ",\n";
    }
    yield "]\n";
  });
}

export function feed(rows: number): Promise<string> {
  return kept(`feed-${rows}.xml`, function* () {
    yield '<?xml version="1.0"?>\n<rss xmlns:g="http://base.google.com/ns/1.0"><channel>\n';
    for (const chunk of rowChunks(rows)) {
      const items = chunk.map(
        ([sku, title, vendor, price, html]) =>
          `<item><g:id>${sku}</g:id><title>${title}</title><g:brand>${vendor}</g:brand><g:price>${price} EUR</g:price><description><![CDATA[${html}]]></description></item>\n`,
      );
      yield items.join("");
    }
    yield "</channel></rss>\n";
  });
}

export type Alphabet = "ASCII" | "Cyrillic" | "CJK";

const FIRST_LETTERS = { Cyrillic: 0x430, CJK: 0x4e00 };

/** The same rows in one alphabet throughout, with more columns that no prompt reads. */
export function variedCatalog(rows: number, alphabet: Alphabet, columns = COLUMNS.length): Promise<string> {
  const extra = Array.from({ length: columns - COLUMNS.length }, (_, nth) => `Attribute ${nth}`);
  const spelt = (text: string): string =>
    alphabet === "ASCII"
      ? text.replace("è", "e")
      : text.replace(/(?<![<&/"])\b[a-z]{3,}\b(?![=>])/g, (word) =>
          String.fromCharCode(
            ...[...word.slice(0, alphabet === "CJK" ? 2 : undefined)].map(
              (letter) => FIRST_LETTERS[alphabet] + letter.charCodeAt(0) - 97,
            ),
          ),
        );
  async function* chunks(): AsyncGenerator<string[][]> {
    for (const chunk of rowChunks(rows))
      yield chunk.map((row, at) => [
        ...row.map(spelt),
        ...extra.map((_, nth) => ((at + nth) % 3 ? (WORDS[(at * nth) % WORDS.length] as string) : "")),
      ]);
  }
  return kept(`catalog-${rows}-${alphabet}-${columns}.csv`, () =>
    writeTable("csv", [...COLUMNS, ...extra], chunks(), {}),
  );
}
