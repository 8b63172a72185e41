import { hash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fireSchedules, nextFiring } from "../../src/jobs/queue/schedules.ts";
import { openLedger } from "../../src/ledger/open-ledger.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { catalog } from "../support/rowmill.ts";
import { eventually, PRIVATE, products, receiver, STEP, service, startServer } from "./harness.ts";

const WEEK_MS = 7 * 86_400_000;
const FEED = { path: "feed.tsv", format: "merchant", columns: { id: "{{SKU}}", description: "{{result}}" } };

async function scheduled(rows: number) {
  const { server, shop, simulator } = await service([PRIVATE]);
  const [source, hooks] = [await receiver(), await receiver()];
  const site = { text: catalog(rows) };
  source.answer = () => [200, site.text, { etag: `"${hash("md5", site.text)}"` }];
  const given = { ...STEP, key: "SKU", outputs: [FEED], schedule: "0 6 * * 1", timezone: "Europe/Berlin" };
  const id = await server.create({
    ...given,
    monthly_budget_usd: 5,
    input_url: `${source.url}/a.csv`,
    webhook_url: hooks.url,
  });
  const ledger = await openLedger(join(shop.folder, ".rowmill"), {});
  onTestFinished(() => ledger.close());
  /** The job as the webhook that follows `act` gives it. */
  async function after(act: () => Promise<unknown>) {
    const seen = hooks.calls.length;
    await act();
    return (await eventually(() => hooks.events()[seen] ?? Promise.reject(new Error("No webhook came.")))).data;
  }
  const first = await after(() => server.ok("POST", `/v1/jobs/${id}/start`));
  return {
    ...{ server, shop, simulator, source, site, id, ledger, first, after },
    refresh: (body?: object) => after(() => server.ok("POST", `/v1/jobs/${id}/refresh`, body)),
    feed: async () => (await fetch(first.outputs[0]?.url ?? "")).text(),
  };
}

test("fifty scheduled weeks buy what changed, keep one link, and leave a ledger that grows only by that", async () => {
  const { shop, simulator, site, ledger, first, after, feed } = await scheduled(100);
  const blobs = join(shop.folder, ".rowmill/blobs");
  const snapshotBytes = () =>
    readdirSync(blobs, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .reduce(
        (sum, { parentPath, name }) => sum + (statSync(join(parentPath, name), { throwIfNoEntry: false })?.size ?? 0),
        0,
      );
  const sizes = [];
  let job = first;
  for (let week = 1; week <= 50; week++) {
    site.text = catalog(100, (row) => (row < week ? `New ${row}` : `Product ${row}`)).replaceAll(
      "note",
      `${week} ${"x".repeat(500)}`,
    );
    job = await after(() => fireSchedules(ledger, Date.parse(job.next_run_at)));
    expect(job).toMatchObject({ state: "finished", counts: { done: 100 }, outputs: first.outputs });
    sizes.push(snapshotBytes());
  }
  expect(await feed()).toContain(answerFor("Title for New 49"));
  expect(simulator.bill()).toMatchObject({ requests: 150, billedTwice: 0 });
  // One week's file alone is over 50 kB. The last week's plan is removed just after the webhook leaves.
  await eventually(() => expect((snapshotBytes() - (sizes[9] ?? 0)) / 40).toBeLessThan(5000));
});

test("times that were missed fire once, whichever servers see them", async () => {
  const { server, shop, source, ledger, first, after, id } = await scheduled(5);
  await startServer(shop, PRIVATE);
  const lateMs = Date.parse(first.next_run_at) + 3 * WEEK_MS + 1000;
  await after(() => Promise.all([fireSchedules(ledger, lateMs), fireSchedules(ledger, lateMs)]));
  await fireSchedules(ledger, lateMs);
  const job = await server.until(id, { state: "finished" });
  expect(Date.parse(job.next_run_at)).toBeGreaterThan(lateMs);
  expect(source.calls.map(({ headers }) => "if-none-match" in headers)).toEqual([false, true]);
  expect(await server.ok("PUT", `/v1/jobs/${id}/schedule`, {})).toMatchObject({ schedule: "", next_run_at: "" });
});

test("a bad source pauses the job, says why and replaces nothing, and the next good one goes on", async () => {
  const { site, refresh, feed, simulator } = await scheduled(200);
  const lastWeek = await feed();
  const reasons = [];
  for (const text of ["<html><body>Sign in</body></html>", "", catalog(90), catalog(200, (row) => `Produit ${row}`)]) {
    site.text = text;
    const { state, reason } = await refresh();
    reasons.push(reason);
    expect([state, await feed()]).toEqual(["paused", lastWeek]);
  }
  expect(reasons).toEqual(["unsupported_file", "empty_file", "source_shrinks", "needs_consent"]);
  site.text = catalog(200);
  expect(await refresh()).toMatchObject({ state: "finished", reason: "" });
  site.text = catalog(200, (row) => `Produit ${row}`);
  expect(await refresh({ yes: true })).toMatchObject({ state: "finished" });
  expect(simulator.bill().requests).toBe(400);
});

test("a refresh is held to the private addresses that the server now allows", async () => {
  const { server, shop, source, id } = await scheduled(5);
  server.child.kill("SIGTERM");
  await server.ended;
  const strict = await startServer(shop);
  await strict.ok("POST", `/v1/jobs/${id}/refresh`);
  await strict.until(id, { state: "paused", reason: "private_url" });
  expect(source.calls).toHaveLength(1);
});

test("a schedule keeps its zone's hour, and one that is wrong is refused", async () => {
  const schedule = { cron: "0 6 * * 1", timezone: "Europe/Berlin" };
  const next = (after: string) => new Date(nextFiring(schedule, Date.parse(after))).toISOString();
  expect([next("2027-03-20"), next("2027-03-27")]).toEqual(["2027-03-22T05:00:00.000Z", "2027-03-29T04:00:00.000Z"]);
  for (const wrong of [{ cron: "weekly" }, { cron: "* * * * * *" }, { cron: "0 0 30 2 *" }, { timezone: "Berlin" }])
    expect(() => nextFiring({ ...schedule, ...wrong }, 0)).toThrow(/five fields of cron/);
});

test("a served job uses only the types of Thing that are allowed", async () => {
  const { server, simulator } = await service(["--allow-bubble", "product"], { things: 30 });
  const outputs = [{ path: "bubble:product", columns: { "AI title": "{{result}}" } }];
  expect(await server.refusal("POST", "/v1/jobs", { ...STEP, input_url: "bubble:user" })).toBe(
    "400 bubble_not_allowed",
  );
  expect(await server.refusal("POST", "/v1/jobs", { ...STEP, outputs: [{ ...outputs[0], path: "bubble:User" }] })).toBe(
    "400 bubble_not_allowed",
  );
  const { id } = await server.finish({ ...STEP, input_url: "bubble:product", outputs });
  simulator.bubble.add("product", [{ Name: "Ash bench" }]);
  await server.ok("POST", `/v1/jobs/${id}/refresh`);
  await server.until(id, { state: "finished", rows: 31, written_back: { written: 1 } });
  expect(simulator.bubble.things("product").at(-1)?.["AI title"]).toBe(answerFor("Title for Ash bench"));
});

test("chunks must hold the rows that were promised, and a row is fetched by its key with its batch", async () => {
  const { server } = await service();
  const id = await server.create({ ...STEP, key: "SKU", rows: products(3), row_count: 4, budget_usd: 1 });
  expect(await server.refusal("POST", `/v1/jobs/${id}/start`)).toMatch("row_count_mismatch");
  await server.ok("POST", `/v1/jobs/${id}/rows`, { chunk_index: 1, rows: products(1, 3) });
  await server.ok("POST", `/v1/jobs/${id}/start`);
  expect((await server.until(id, { state: "finished" })).check.bytes).toBeGreaterThan(400);
  expect((await server.ok("GET", `/v1/jobs/${id}/rows?key=S3`)).rows).toMatchObject([
    { key: "S3", batch_id: expect.stringMatching(/^batch_/) },
  ]);
});
