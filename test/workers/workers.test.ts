import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { PgBoss } from "pg-boss";
import { describe, expect, onTestFinished, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { hasPostgres, queryOnce, suitePostgres } from "../support/postgres-server.ts";
import { catalog, QUICK } from "../support/rowmill.ts";
import { hasS3Server, startS3Server } from "../support/s3-server.ts";
import { cluster, SOON } from "./cluster.ts";

const STEP = ["--model", "gpt-6-luna", "--prompt", "a.csv: {{Name}}", "--set", "limits.max_rows=20"];
const RUN = ["run", "a.csv", ...STEP, "--yes", "--json", ...QUICK];
const SMALL_BATCHES = { set: ["limits.max_rows=20"] };

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  const server = suitePostgres();

  test("run needs no worker, and takes no step of another job", async () => {
    const shop = await cluster(server(), { "a.csv": catalog(100), "b.csv": catalog(10) });
    await shop.startJob("b.csv");
    expect((await shop.rowmill(...RUN)).json).toMatchObject({ state: "finished", counts: { done: 100 } });
    expect(shop.readCsv("a.out.csv")[99]?.result).toBe(answerFor("a.csv: Product 99"));
    expect(shop.simulator.bill().requests).toBe(100);
    expect(await shop.statusOf("b.csv")).toMatchObject({ state: "running", driven: false });
    expect(await queryOnce(shop.url, "select from rowmill_steps.job")).toEqual([]);
  });

  test("entries that release 0.1 left, waiting or active, hold up no task", async () => {
    const shop = await cluster(server(), { "a.csv": catalog(40) });
    const boss = await new PgBoss({ connectionString: shop.url, schema: "rowmill_steps" }).start();
    await boss.createQueue("steps", { policy: "exclusive" });
    for (const batch of [1, 2]) await boss.send("steps", {}, { singletonKey: String(batch), priority: batch });
    await boss.fetch("steps");
    await boss.stop();
    expect((await shop.rowmill(...RUN)).json).toMatchObject({ state: "finished", counts: { done: 40 } });
    expect(shop.simulator.bill().requests).toBe(40);
  });

  test.skipIf(!hasS3Server)(
    "workers share images through S3, download each batch once, and write no output",
    async () => {
      const s3 = await startS3Server();
      onTestFinished(() => s3.stop());
      const shop = await cluster(server(), { "a.csv": catalog(40) });
      Object.assign(shop.environment, s3.environment, { ROWMILL_BLOBS: `${s3.location}/team` });
      await Promise.all([shop.startWorker(), shop.startWorker()]);
      await shop.startJob("a.csv", { kind: "image", model: "gpt-image-2.5-flare", set: ["limits.max_rows=4"] });
      expect(await shop.restingState("a.csv")).toMatchObject({ state: "finished", counts: { done: 40 } });
      expect(shop.simulator.bill()).toMatchObject({ requests: 40, calls: { upload: 10, create: 10, download: 10 } });
      expect(existsSync(join(shop.folder, "a.out.csv"))).toBe(false);
      expect((await shop.rowmill("status", "a.csv")).stdout).toContain("rowmill export a.csv");

      expect((await shop.rowmill("run", "a.csv")).code).toBe(0);
      expect(shop.readCsv("a.out.csv").filter(({ result = "" }) => existsSync(join(shop.folder, result)))).toHaveLength(
        40,
      );
      expect(readdirSync(join(s3.folder, "team/answers"))).toHaveLength(10);
    },
  );

  test("workers keep to a budget and a queue's limit, and pay once for requests that two jobs share", async () => {
    const files = { "a.csv": catalog(200), "b.csv": catalog(200), "c.csv": catalog(400) };
    const shop = await cluster(server(), files, { runMs: 30 });
    const set = ["limits.max_rows=20", "limits.max_open_batches=3", "params.max_output_tokens=100"];
    await shop.startJob("a.csv", { set, prompt: "{{Name}}" });
    await shop.startJob("b.csv", { set, prompt: "{{Name}}" });
    await shop.startJob("c.csv", { set, budgetUsd: 0.001 });
    await Promise.all([shop.startWorker(), shop.startWorker(), shop.startWorker()]);
    for (const file of ["a.csv", "b.csv"]) expect((await shop.restingState(file)).counts.done).toBe(200);
    const budgeted = await shop.restingState("c.csv");
    expect(budgeted).toMatchObject({ state: "paused", reason: "budget" });
    expect(budgeted.counts.done).toBeGreaterThan(0);
    expect(budgeted.spent_usd).toBeLessThanOrEqual(0.001);

    const { requests, billedTwice, batches } = shop.simulator.bill();
    expect({ requests, billedTwice }).toEqual({ requests: 200 + budgeted.counts.done, billedTwice: 0 });
    const openAt = (ms: number) => batches.filter((batch) => batch.createdAtMs <= ms && ms < (batch.endedAtMs ?? 0));
    expect(Math.max(...batches.map(({ createdAtMs }) => openAt(createdAtMs).length))).toBeLessThanOrEqual(3);
  });

  test("a worker without the key, or at another host, leaves a job alone, and status says who drives it", async () => {
    const download = gate();
    const shop = await cluster(
      server(),
      { "a.csv": catalog(60) },
      { onRequest: ({ operation }) => operation === "download" && download.opened },
    );
    const [keyless] = await Promise.all([
      shop.startWorker({ OPENAI_API_KEY: undefined }),
      shop.startWorker(shop.simulator.groqEnvironment),
    ]);
    expect(keyless.output.stderr).not.toContain("openai at");
    await shop.startJob("a.csv", SMALL_BATCHES);
    await expect.poll(async () => (await shop.statusOf("a.csv")).batches.planned, SOON).toBe(3);
    expect((await shop.rowmill("status", "a.csv")).stdout).toContain("To resume");

    await shop.startWorker();
    expect((await shop.rowmill("status", "a.csv")).stdout).toContain("nothing that you need to do");
    download.open();
    expect(await shop.restingState("a.csv")).toMatchObject({ state: "finished", batches: { released: 0 } });
  });

  test("a run and a worker with different accounts each follow their own batches", async () => {
    const shop = await cluster(server(), { "a.csv": catalog(400) }, { keys: ["sk-team"], runMs: 100 });
    await shop.startWorker({ OPENAI_API_KEY: "sk-team" });
    expect((await shop.rowmill(...RUN)).json).toMatchObject({ state: "finished", batches: { released: 0 } });
    expect(shop.simulator.bill()).toMatchObject({ requests: 400, inputFilesStored: 0 });
  });

  test("the first signal lets a download finish, and the second does not wait for it", async () => {
    const downloads = [gate(), gate()];
    let asked = 0;
    const shop = await cluster(
      server(),
      { "a.csv": catalog(5), "b.csv": catalog(5) },
      {
        onRequest: ({ operation, phase }) =>
          operation === "download" && phase === "before" && downloads[asked++]?.opened,
      },
    );
    async function signalledInDownload(file: string, count: number) {
      await shop.startJob(file);
      const worker = shop.spawnWorker();
      await expect.poll(() => asked, SOON).toBe(count);
      worker.child.kill("SIGTERM");
      await expect.poll(() => worker.output.stderr, SOON).toContain("Finishing the tasks under way");
      return worker;
    }
    const drained = await signalledInDownload("a.csv", 1);
    downloads[0]?.open();
    expect((await drained.ended).code).toBe(0);
    expect((await shop.statusOf("a.csv")).batches.collected).toBe(1);

    const forced = await signalledInDownload("b.csv", 2);
    forced.child.kill("SIGTERM");
    expect((await forced.ended).code).toBe(130);
  });

  test("run honours --no-wait and a signal, and it and a worker outlast a restart of the database", async () => {
    let nowMs = Date.now();
    const shop = await cluster(server(), { "a.csv": catalog(100) }, { now: () => nowMs, runMs: 1000 });
    const tick = await shop.rowmill(...RUN, "--no-wait");
    expect({ code: tick.code, accepted: tick.json.batches.accepted }).toEqual({ code: 4, accepted: 5 });
    const polls = () => shop.simulator.bill().calls.read ?? 0;
    async function polling() {
      const before = polls();
      await expect.poll(polls, SOON).toBeGreaterThan(before + 10);
    }

    const stopped = shop.start(...RUN);
    await polling();
    stopped.child.kill("SIGINT");
    expect((await stopped.ended).json.state).toBe("running");

    const running = shop.start(...RUN);
    await polling();
    const worker = await shop.startWorker();
    let latecomer = worker;
    await server().restart("fast", async () => {
      latecomer = shop.spawnWorker();
      await expect.poll(() => latecomer.output.stderr, SOON).toContain("Will try again: PostgreSQL did not answer");
    });
    await expect.poll(() => latecomer.output.stderr, SOON).toContain("The worker is ready");
    await polling();
    nowMs += 1000;
    expect((await running.ended).json).toMatchObject({ state: "finished", counts: { done: 100 } });
    expect(shop.simulator.bill().requests).toBe(100);
    worker.child.kill("SIGTERM");
    expect((await worker.ended).code).toBe(0);
  });

  test("a worker says what it lacks", async () => {
    const shop = await cluster(server(), {});
    const noKeys = Object.fromEntries(
      Object.keys(shop.simulator.environment)
        .filter((name) => name.endsWith("_KEY"))
        .map((name) => [name, undefined]),
    );
    const ends = await Promise.all(
      [{ ROWMILL_STATE: shop.folder }, { ROWMILL_BLOBS: undefined }, noKeys].map(
        (changes) => shop.spawnWorker(changes).ended,
      ),
    );
    expect(ends).toMatchObject([
      { code: 1, stderr: expect.stringContaining("needs a ledger in PostgreSQL") },
      { code: 1, stderr: expect.stringContaining("needs ROWMILL_BLOBS") },
      { code: 1, stderr: expect.stringContaining("no provider's key") },
    ]);
  });
});
