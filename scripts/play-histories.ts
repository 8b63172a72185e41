// Plays many random histories: `npm run histories -- COUNT FIRST_SEED`, with `--reviews` for those of repairs and edits,
// or `--catalogs` for those of a shop's weeks.
import { parseArgs } from "node:util";
import { playCatalogHistory } from "../test/engine/catalog-history.ts";
import { playHistory } from "../test/engine/history.ts";
import { playReviewHistory } from "../test/engine/review-history.ts";

const { values, positionals } = parseArgs({
  options: { reviews: { type: "boolean" }, catalogs: { type: "boolean" } },
  allowPositionals: true,
});
const [count = 10_000, first = 1] = positionals.map(Number);
const play = values.reviews ? playReviewHistory : values.catalogs ? playCatalogHistory : playHistory;
const total = { histories: 0, broken: 0 };
const met: Record<string, number> = {};
for (let seed = first; seed < first + count; seed++) {
  try {
    for (const [name, times] of Object.entries(await play(seed))) met[name] = (met[name] ?? 0) + times;
  } catch (error) {
    total.broken++;
    const { message, cause } = error as Error;
    console.error(`${message}\n${cause instanceof Error ? cause.stack?.split("\n").slice(0, 4).join("\n") : cause}\n`);
  }
  if (++total.histories % 500 === 0 || total.histories === count) console.log(JSON.stringify({ ...total, ...met }));
}
process.exitCode = total.broken > 0 ? 1 : 0;
