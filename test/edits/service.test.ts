import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { eventually, PRIVATE, products, receiver, STEP, service, stoppedClock } from "../server/harness.ts";
import { hasPostgres, suitePostgres } from "../support/postgres-server.ts";
import { catalog } from "../support/rowmill.ts";
import { startOnly } from "../support/start-only.ts";
import { cluster, SOON } from "../workers/cluster.ts";

test("a caller imports, approves and restores, and hears of stale cells", async () => {
  const [{ server }, site] = [await service([PRIVATE]), await receiver()];
  const outputs = [{ path: "feed.csv", format: "meta", columns: { id: "{{SKU}}", title: "{{result}}" } }];
  const { id } = await server.finish({ ...STEP, key: "SKU", rows: products(3), outputs, webhook_url: site.url });
  const job = `/v1/jobs/${id}`;
  const feed = async () => (await server.send(`${job}/outputs/feed.csv`)).text();
  const sheet = "SKU,result\nS1,Mine\n";
  expect(await server.ok("POST", `${job}/import`, sheet)).toMatchObject({
    cells: 0,
    edit_count: 1,
    edits: [{ after: "Mine" }],
  });
  expect(await feed()).not.toContain("Mine");
  expect(await server.ok("POST", `${job}/import?yes=yes`, sheet)).toMatchObject({
    cells: 1,
    job: { pins: { edited: 1 } },
  });
  expect(await feed()).toContain("S1,Mine");
  for (const cells of [1, 0])
    expect(await server.ok("POST", `${job}/restore`, { rows: ["S1"], idempotency_key: "once" })).toMatchObject({
      cells,
    });
  expect((await server.ok("GET", `${job}/rows`)).rows[1].result).toBe(answerFor("Title for Product 1"));
  expect(await server.ok("POST", `${job}/approve`, { indexes: [0] })).toMatchObject({ cells: 1 });
  expect(await server.refusal("POST", `${job}/approve`, { rows: ["@package.json"] })).toBe("400 unknown_row");

  await server.ok("PUT", `${job}/input?name=next.csv`, "SKU,Name\nS0,Other\nS1,Product 1\nS2,Product 2\n");
  await server.ok("POST", `${job}/start`);
  await eventually(() => expect(site.events().map(({ data }) => data.pins.stale)).toEqual([0, 1]));
  expect(await server.ok("GET", `${job}/edits`)).toMatchObject({ pins: [{ key: "S0", state: "stale" }], remaining: 0 });
});

test("an edit reaches a job that another process is running", async () => {
  const clock = stoppedClock();
  const { server, simulator } = await service([], clock.options);
  const steps = { copy: STEP, local: { ...STEP, prompt: "Translate {{copy}}" } };
  const id = await server.create({ steps, key: "SKU", rows: products(1), budget_usd: 5 });
  await server.ok("POST", `/v1/jobs/${id}/start`);
  await server.until(id, { batches: { accepted: 1 } });
  await server.ok("POST", `/v1/jobs/${id}/import?yes=yes`, "SKU,copy\nS0,Mine\n");
  await server.until(id, { batches: { accepted: 2 } });
  clock.nowMs += 10_000;
  await server.until(id, { state: "finished", counts: { done: 2 } });
  expect([...simulator.billedPrompts().keys()].sort()).toEqual(["Title for Product 0", "Translate Mine"]);
});

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  const postgres = suitePostgres();

  test("an edit reaches a worker that has none of the job's files", async () => {
    const clock = stoppedClock();
    const steps = { copy: STEP, local: { ...STEP, prompt: "Translate {{copy}}" } };
    const files = {
      "catalog.csv": catalog(1),
      "job.yaml": JSON.stringify({ input: "catalog.csv", key: "SKU", steps }),
    };
    const shop = await cluster(postgres(), files, clock.options);
    const accepted = async () => (await shop.statusOf("job.yaml")).batches.accepted;
    await startOnly(join(shop.folder, "job.yaml"), { environment: shop.environment });
    await shop.startWorker();
    await expect.poll(accepted, SOON).toBe(1);
    writeFileSync(join(shop.folder, "fixed.csv"), "SKU,copy\nS0,Mine\n");
    expect((await shop.rowmill("import", "job.yaml", "fixed.csv", "--yes")).code).toBe(0);
    await expect.poll(accepted, SOON).toBe(2);
    clock.nowMs += 10_000;
    expect(await shop.restingState("job.yaml")).toMatchObject({ state: "finished", pins: { edited: 1 } });
    await shop.rowmill("export", "job.yaml");
    expect(shop.readCsv("catalog.out.csv")).toMatchObject([{ copy: "Mine", local: answerFor("Translate Mine") }]);
  });
});

test("pages of edits give the pinned cells in order, and then those that have no row", async () => {
  const { server } = await service();
  const id = await server.create({ steps: { copy: STEP }, key: "SKU", rows: products(5), budget_usd: 5 });
  const job = `/v1/jobs/${id}`;
  await server.ok("POST", `${job}/start`);
  await server.until(id, { state: "finished" });
  await server.ok("POST", `${job}/import?yes=true`, "SKU,copy\nS0,a\nS1,b\nS2,c\nS3,d\nS4,e\n");
  await server.ok("PUT", `${job}/input?name=next.csv`, "SKU,Name\nS4,Product 4\nS2,Product 2\nS3,Product 3\n");
  await server.ok("POST", `${job}/start`);
  await server.until(id, { state: "finished" });
  const pages = [];
  for (const cursor of [0, 2, 4]) {
    const { pins, remaining } = await server.ok("GET", `${job}/edits?all=true&limit=2&cursor=${cursor}`);
    pages.push([...pins.map(({ key, row, value }) => `${key} ${row} ${value}`), remaining]);
  }
  expect(pages).toEqual([
    ["S4 2 e", "S2 3 c", 3],
    ["S3 4 d", "S0 0 a", 1],
    ["S1 0 b", 0],
  ]);
});
