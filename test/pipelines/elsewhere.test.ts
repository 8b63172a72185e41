import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import type { RequestEvent } from "../../src/simulator/options.ts";
import { imageFor } from "../../src/simulator/pictures/picture.ts";
import { products, service } from "../server/harness.ts";
import { hasPostgres, suitePostgres } from "../support/postgres-server.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";
import { startOnly } from "../support/start-only.ts";
import { cluster } from "../workers/cluster.ts";
import { TEXT } from "./pipeline.ts";

const RUN = ["run", "job.yaml", "--yes", "--json", ...QUICK];
const STEPS = {
  copy: { ...TEXT, prompt: "Write {{Name}}", limits: { max_rows: 3 } },
  local: { ...TEXT, prompt: "Translate {{copy}}", limits: { max_rows: 3 } },
};
const translated = (row: number) => answerFor(`Translate ${answerFor(`Write Product ${row}`)}`);
const files = (rows: number, steps: object = STEPS) => ({
  "catalog.csv": catalog(rows),
  "job.yaml": JSON.stringify({ input: "catalog.csv", steps }),
});

// The ledger lists the later requests between a download and the next upload, and claims them before that upload.
test.each(["after download", "before delete", "before upload", "after upload", "before create", "after create"])(
  "SIGKILL between a collection and the next step's create buys nothing twice: %s",
  async (moment) => {
    let [victim, hasCollected] = [undefined as ReturnType<typeof start> | undefined, false];
    async function onRequest({ phase, operation }: RequestEvent) {
      hasCollected ||= operation === "download";
      if (`${phase} ${operation}` !== moment || !hasCollected || !victim) return;
      victim.child.kill("SIGKILL");
      await victim.ended;
    }
    const { start, rowmill, simulator, readCsv } = await workshop(files(6), { onRequest });
    victim = start(...RUN);
    expect((await victim.ended).signal).toBe("SIGKILL");
    victim = undefined;

    expect((await rowmill(...RUN)).code).toBe(0);
    expect(readCsv("catalog.out.csv").map(({ local }) => local)).toEqual([0, 1, 2, 3, 4, 5].map(translated));
    expect(simulator.bill()).toMatchObject({ requests: 12, billedTwice: 0 });
  },
);

test("ticks of --no-wait carry a pipeline to its end, and status shows each step", async () => {
  const clock = { ms: Date.now() };
  const { rowmill, simulator, readCsv } = await workshop(files(3), { now: () => clock.ms, runMs: 1000 });
  const tick = async () => (await rowmill(...RUN, "--no-wait")).code;
  expect(await tick()).toBe(4);
  clock.ms += 1000;
  expect(await tick()).toBe(4);
  expect((await rowmill("status", "job.yaml")).stdout).toMatch(/copy: 3 done\n +local: 0 done, 3 pending/);
  clock.ms += 1000;
  expect(await tick()).toBe(0);
  expect(readCsv("catalog.out.csv")[2]?.local).toBe(translated(2));
  expect(simulator.bill()).toMatchObject({ requests: 6, creates: 2 });
});

test("the server checks a pipeline, runs it, lists blocked rows and carries them on", async () => {
  const { server, simulator } = await service();
  simulator.inject("row_invalid", { match: "Write Product 1" });
  const id = await server.create({ budget_usd: 5, steps: STEPS, rows: products(4) });
  await server.ok("POST", `/v1/jobs/${id}/start`);
  const step_counts = [
    { name: "copy", done: 3, failed: 1 },
    { name: "local", done: 3, blocked: 1 },
  ];
  await server.until(id, { state: "finished", step_counts });
  expect((await server.ok("GET", `/v1/jobs/${id}/rows?status=blocked`)).rows).toHaveLength(1);
  await server.ok("POST", `/v1/jobs/${id}/retry`, {});
  await server.until(id, { state: "finished", counts: { done: 8 } });
  expect(simulator.bill()).toMatchObject({ requests: 8, billedTwice: 0 });
});

describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
  const server = suitePostgres();

  test("workers with none of the job's files make and send the later requests", async () => {
    const steps = {
      ...STEPS,
      draw: {
        kind: "image",
        model: "gpt-image-2",
        prompt: "Draw {{local}}",
        images: "logo.png",
        limits: { max_rows: 3 },
      },
      alt: { ...TEXT, prompt: "Describe {{Name}}", images: "{{draw}}" },
    };
    const logo = imageFor("logo", { format: "png", width: 64, height: 64 });
    const shop = await cluster(server(), { ...files(18, steps), "logo.png": logo as unknown as string }, { runMs: 30 });
    await startOnly(join(shop.folder, "job.yaml"), { environment: shop.environment });
    for (const name of ["logo.png", "catalog.csv"]) rmSync(join(shop.folder, name));
    await Promise.all([shop.startWorker(), shop.startWorker()]);
    expect(await shop.restingState("job.yaml")).toMatchObject({ state: "finished", counts: { done: 72 } });
    expect(shop.simulator.bill()).toMatchObject({ requests: 72, billedTwice: 0 });
    expect((await shop.rowmill("export", "job.yaml")).code).toBe(0);
    expect(shop.readCsv("catalog.out.csv")[17]?.local).toBe(translated(17));
  });
});
