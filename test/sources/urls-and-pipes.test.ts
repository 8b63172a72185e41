import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { expect, test } from "vitest";
import { downloadUrl } from "../../src/connectors/sources/url-source.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { readAll } from "../formats/read-all.ts";
import { loopback } from "../http/loopback.ts";
import { mill } from "../support/mill.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";

const STEP = ["--model", "gpt-6-luna", "--prompt", "Say {{Name}}.", "--yes", ...QUICK];

async function site(text: string) {
  const state = { text, status: 200, isCut: false, replies: [] as number[], url: "" };
  const { url } = await loopback((request, response) => {
    const etag = `"${hash("md5", state.text)}"`;
    const status = request.headers["if-none-match"] === etag ? 304 : state.status;
    state.replies.push(status);
    response.writeHead(status, { etag, "content-length": Buffer.byteLength(state.text) });
    if (state.isCut) response.write(state.text.slice(0, 200), () => response.destroy());
    else response.end(state.text);
  });
  state.url = `${url}/export/catalog.csv?token=SECRET`;
  return state;
}

test("a URL is fetched at each run, costs one request when it is unchanged, and buys only what is new", async () => {
  const { job, run, simulator } = await mill();
  const source = await site(catalog(30));
  Object.assign(job, { name: "shop", input: source.url });
  await run();
  await run();
  expect(source.replies).toEqual([200, 304]);
  source.text = catalog(32);
  expect(await run()).toMatchObject({ state: "finished", counts: { done: 32 } });
  expect(simulator.bill()).toMatchObject({ requests: 32, billedTwice: 0 });
});

test.each([
  ["a login page", { text: "<!DOCTYPE html><html><body>Sign in</body></html>" }, "unsupported_file"],
  ["an empty file", { text: "" }, "empty_file"],
  ["a header alone", { text: "SKU,Name,Note\n" }, "empty_table"],
  ["a refusal", { text: "no", status: 403 }, "dead_url"],
  ["a transfer that breaks", { text: catalog(101), isCut: true }, "dead_url"],
  ["a file cut between rows", { text: catalog(50) }, "source_shrinks"],
  ["a file cut in its last row", { text: catalog(100).slice(0, -4) }, "source_shrinks"],
])("%s replaces nothing", async (_, change, code) => {
  const { job, run, rows, simulator } = await mill();
  const source = await site(catalog(100));
  Object.assign(job, { name: "shop", input: source.url });
  await run();
  const before = await rows();
  Object.assign(source, change);
  const error = await run().catch((thrown) => thrown);
  expect(error.problems?.[0]?.code ?? error.code).toBe(code);
  expect(error.message).not.toContain("SECRET");
  expect(await rows()).toEqual(before);
  expect(simulator.bill().requests).toBe(100);
});

test("a source that is meant to shrink does so when that is allowed", async () => {
  const { job, run } = await mill();
  const source = await site(catalog(100));
  Object.assign(job, { name: "shop", input: source.url });
  await run();
  source.text = catalog(50);
  expect(await run({ allowShrink: true })).toMatchObject({ rows: 50 });
});

test.each([
  ["d/KEY/edit?usp=sharing", "d/KEY/export?format=csv"],
  ["d/KEY/edit?gid=7#gid=7", "d/KEY/export?format=csv&gid=7"],
  ["u/1/d/KEY/view#gid=0", "d/KEY/export?format=csv&gid=0"],
  ["d/e/KEY/pubhtml?gid=3", "d/e/KEY/pub?output=csv&single=true&gid=3"],
  ["d/KEY/export?format=xlsx", "d/KEY/export?format=xlsx"],
])("the Sheets link %s means %s", (link, download) => {
  const root = "https://docs.google.com/spreadsheets/";
  expect(downloadUrl(root + link)).toBe(root + download);
});

test("rows that are piped in are piped out, with nothing else, and the next pipe buys only new rows", async () => {
  const shop = await workshop();
  function piped(input: string | Buffer, ...flags: string[]) {
    const { child, ended } = shop.start("run", "-", ...STEP, ...flags);
    child.stdin.end(input);
    return ended;
  }
  const first = await piped(catalog(3), "--json");
  expect(first.code).toBe(0);
  expect(parse(first.stdout, { columns: true })[2]).toMatchObject({ SKU: "S2", result: answerFor("Say Product 2.") });
  expect((await piped(catalog(3))).stdout).toBe(first.stdout);
  const next = await piped(gzipSync(catalog(4)));
  expect(parse(next.stdout), next.stderr).toHaveLength(5);
  expect(shop.simulator.bill().requests).toBe(4);
});

test("a URL works as the target, and packed and Parquet outputs hold the results", async () => {
  const shop = await workshop();
  const source = await site(catalog(3));
  const ran = await shop.rowmill("run", source.url, ...STEP, "--out", "a.jsonl.gz", "--out", "a.parquet");
  expect([ran.code, ran.stderr.includes("SECRET")]).toEqual([0, false]);
  const bytes = (name: string) => readFileSync(join(shop.folder, name));
  const result = answerFor("Say Product 0.");
  expect(JSON.parse(gunzipSync(bytes("a.jsonl.gz")).toString().split("\n")[0] ?? "")).toMatchObject({ result });
  expect((await readAll("a.parquet", bytes("a.parquet"))).rows[0]).toContain(result);
});

test("init takes a URL or a feed, and the job that is fetched answers to its name", async () => {
  const shop = await workshop({ "feed.xml": "<rss><item><id>1</id><title>Jug</title></item></rss>" });
  const source = await site(catalog(3));
  const made = await shop.rowmill("init", source.url);
  await shop.rowmill("init", "feed.xml");
  const checked = await Promise.all(["catalog.yaml", "feed.yaml"].map((job) => shop.rowmill("check", job)));
  expect([(made.stdout + made.stderr).includes("SECRET"), ...checked.map(({ code }) => code)]).toEqual([false, 0, 0]);
  await shop.rowmill("run", source.url, ...STEP);
  expect((await shop.rowmill("export", "catalog.csv", "--out", "again.csv")).code).toBe(0);
  expect(shop.readCsv("again.csv")).toHaveLength(3);
});

test("a monthly budget stops a job in one month, and lets it go on in the next", async () => {
  const { job, run, clock, simulator } = await mill({ rows: 300, step: { price: { input: 1000, output: 1 } } });
  job.monthly_budget_usd = 0.5;
  expect(await run()).toMatchObject({ state: "paused", reason: "monthly_budget", remedy: "raise_monthly_budget" });
  const { requests } = simulator.bill();
  const again = await run();
  expect([again.reason, simulator.bill().requests]).toEqual(["monthly_budget", requests]);
  expect(again.spent_usd).toBeLessThanOrEqual(0.5);
  clock.ms += 31 * 86_400_000;
  const next = await run();
  expect(next.spent_usd - again.spent_usd).toBeGreaterThan(0.3);
  expect(next.spent_usd - again.spent_usd).toBeLessThanOrEqual(0.5);
});
