// What a careful engineer writes in an afternoon: papaparse, the official SDK, a split at 50,000, a join by id.
// Usage: plain-script.mjs text|schema|image INPUT OUTPUT
import {
  createReadStream,
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import OpenAI from "openai";
import Papa from "papaparse";

const [kind, input, output] = process.argv.slice(2);
const endpoint = kind === "image" ? "/v1/images/generations" : "/v1/responses";
const client = new OpenAI();
const rows = Papa.parse(readFileSync(input, "utf8"), { header: true, skipEmptyLines: true }).data;
const temporary = mkdtempSync(join(dirname(output), "requests-"));
const media = join(dirname(output), "media");
if (kind === "image") mkdirSync(media, { recursive: true });

const schema = JSON.parse(readFileSync(new URL("schema.json", import.meta.url)));

function line(row, index) {
  const body =
    kind === "image"
      ? { model: "gpt-image-2.5-flare", prompt: `${row.Title} in a sunlit living room` }
      : { model: "gpt-6-luna", input: `Write a shop title for ${row.Title} by ${row.Vendor}. ${row["Body (HTML)"]}` };
  if (kind === "schema") body.text = { format: { type: "json_schema", name: "result", strict: true, schema } };
  return `${JSON.stringify({ custom_id: String(index), method: "POST", url: endpoint, body })}\n`;
}

const batches = [];
for (let from = 0; from < rows.length; from += 50_000) {
  const path = join(temporary, `${from}.jsonl`);
  writeFileSync(
    path,
    rows
      .slice(from, from + 50_000)
      .map((row, offset) => line(row, from + offset))
      .join(""),
  );
  const file = await client.files.create({ file: createReadStream(path), purpose: "batch" });
  batches.push(await client.batches.create({ input_file_id: file.id, endpoint, completion_window: "24h" }));
}

async function ended(id) {
  for (; ; await setTimeout(100)) {
    const batch = await client.batches.retrieve(id);
    if (["completed", "failed", "expired", "cancelled"].includes(batch.status)) return batch;
  }
}

for (const row of rows)
  Object.assign(row, kind === "schema" ? { result_title: "", result_tags: "" } : { result: "" }, {
    result_status: "failed",
  });
for (const { id } of batches) {
  const batch = await ended(id);
  if (!batch.output_file_id) continue;
  const download = await client.files.content(batch.output_file_id);
  for await (const text of createInterface({ input: Readable.fromWeb(download.body), crlfDelay: Infinity })) {
    const { custom_id, response } = JSON.parse(text);
    const row = rows[Number(custom_id)];
    if (response?.status_code !== 200) continue;
    if (kind === "image") {
      // An awaited write would let readline queue the rest of the file in memory.
      writeFileSync(join(media, `${custom_id}.png`), Buffer.from(response.body.data[0].b64_json, "base64"));
      row.result = `media/${custom_id}.png`;
    } else {
      const answer = response.body.output.find(({ type }) => type === "message").content[0].text;
      const fields = kind === "schema" && JSON.parse(answer);
      Object.assign(
        row,
        fields ? { result_title: fields.title, result_tags: JSON.stringify(fields.tags) } : { result: answer },
      );
    }
    row.result_status = "done";
  }
}

function* pieces() {
  for (let from = 0; from < rows.length; from += 10_000)
    yield `${Papa.unparse(rows.slice(from, from + 10_000), { header: from === 0 })}\r\n`;
}
await pipeline(pieces, createWriteStream(output));
rmSync(temporary, { recursive: true });
