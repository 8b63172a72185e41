// The same afternoon's script for live calls: the official SDK with its own retries, 64 calls at a time.
// Usage: live-script.mjs INPUT OUTPUT
import { readFileSync, writeFileSync } from "node:fs";
import OpenAI from "openai";
import Papa from "papaparse";

const [input, output] = process.argv.slice(2);
const client = new OpenAI();
const rows = Papa.parse(readFileSync(input, "utf8"), { header: true, skipEmptyLines: true }).data;

const waiting = rows.values();
async function work() {
  for (const row of waiting) {
    const prompt = `Write a shop title for ${row.Title} by ${row.Vendor}. ${row["Body (HTML)"]}`;
    const response = await client.responses.create({ model: "gpt-6-luna", input: prompt });
    Object.assign(row, { result: response.output_text, result_status: "done" });
  }
}
await Promise.all(Array.from({ length: 64 }, work));
writeFileSync(output, Papa.unparse(rows));
