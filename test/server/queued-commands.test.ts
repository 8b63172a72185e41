import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { changeJob, requireJob } from "../../src/jobs/change-job.ts";
import { queueRetry } from "../../src/jobs/queue/queue-command.ts";
import { stopJob } from "../../src/jobs/queue/stop-job.ts";
import type { AnyJob, JobRecord } from "../../src/ledger/jobs/job-record.ts";
import { saveJob, startJob } from "../../src/ledger/jobs/jobs.ts";
import type { Change } from "../../src/ledger/ledger.ts";
import { openLedger } from "../../src/ledger/open-ledger.ts";
import { catalog, QUICK } from "../support/rowmill.ts";
import {
  eventually,
  PRIVATE,
  products,
  receiver,
  type Server,
  type Shop,
  STEP,
  service,
  startServer,
} from "./harness.ts";

async function ledgerOf({ folder }: Shop) {
  const ledger = await openLedger(join(folder, ".rowmill"), {});
  onTestFinished(() => ledger.close());
  return {
    job: (name: string) => requireJob(ledger.db, name),
    change: (name: string, apply: (write: Change, job: AnyJob) => Promise<void>) => changeJob(ledger, name, apply),
  };
}

async function stop({ child, ended }: Server): Promise<void> {
  child.kill("SIGTERM");
  await ended;
}

const redo = (write: Change, job: AnyJob) => queueRetry(write, job, { indexes: [0] }, { isLocked: false });

function startFor(commandId: number | undefined) {
  return (write: Change, job: AnyJob) => startJob(write, { ...(job as JobRecord), commandId }, true);
}

test("after a crash, carries out a redo that had not taken effect, and not one that had", async () => {
  const { server, shop, simulator } = await service();
  const [early, late] = await Promise.all([0, 1].map((first) => server.finish({ ...STEP, rows: products(1, first) })));
  await stop(server);

  // The two commands as a kill leaves them: just before the job is set running, and just after.
  const ledger = await ledgerOf(shop);
  for (const { id } of [early, late]) await ledger.change(id, redo);
  await ledger.change(late.id, startFor((await ledger.job(late.id)).command?.id));
  const next = await startServer(shop);
  for (const { id } of [early, late]) await next.until(id, { state: "finished" });
  expect([0, 1].map((row) => simulator.timesBilled(`Title for Product ${row}`))).toEqual([2, 1]);
});

test("the command line sees a queued command, and its cancel keeps that from starting the job", async () => {
  const { server, shop, simulator } = await service();
  const { id } = await server.finish({ ...STEP, rows: products(1) });
  await stop(server);
  const ledger = await ledgerOf(shop);
  await ledger.change(id, redo);
  const { command } = await ledger.job(id);
  const { json } = await shop.rowmill("status", "--name", id, "--json");
  expect(json).toMatchObject({ state: "running", waiting_for: "its rows to be checked" });

  await ledger.change(id, stopJob);
  await expect(ledger.change(id, startFor(command?.id))).rejects.toMatchObject({ code: "cancelled" });
  await (await startServer(shop)).until(id, { state: "cancelled", driven: false, counts: { done: 1 } });
  expect(simulator.bill().requests).toBe(1);
});

test("a start that needs consent pauses with its plan and a webhook, and goes ahead with yes", async () => {
  const { server, shop, simulator } = await service([PRIVATE]);
  const app = await receiver();
  const id = await server.create({ ...STEP, rows: products(3), webhook_url: app.url });
  const ledger = await ledgerOf(shop);
  // With no budget the library wants consent for any spending. The API refuses such a start before it is queued.
  const queue = (options: object) =>
    ledger.change(id, (write, job) =>
      saveJob(write, { ...job, command: { id: write.revision, kind: "start", options, queuedAtMs: 0, tries: 0 } }),
    );

  await queue({});
  const paused = { state: "paused", reason: "needs_consent", check: { state: "done", ok: true, requests: 3 } };
  await eventually(() => expect(app.events()).toMatchObject([{ type: "job.paused", data: paused }]));
  expect(simulator.bill().calls).toEqual({});
  await queue({ yes: true });
  await server.until(id, { state: "finished", counts: { done: 3 } });
});

test("passes on yes and keep_done, and adds no consent of its own", async () => {
  const { server, shop, simulator } = await service([], {}, { "a.csv": catalog(2) });
  const id = await server.create({ ...STEP, rows: products(1, 9), budget_usd: 1 });
  await server.ok("POST", `/v1/jobs/${id}/check`, { keep_done: "yes" });
  await server.ok("POST", `/v1/jobs/${id}/start`, { yes: "yes", keep_done: true });
  const { lastCommand } = await (await ledgerOf(shop)).job(id);
  expect(lastCommand?.options).toEqual({ yes: true, keepDone: true, budgetUsd: 1 });
  await server.until(id, { state: "finished" });

  await shop.rowmill("run", "a.csv", "--model", STEP.model, "--prompt", STEP.prompt, "--yes", ...QUICK);
  await server.ok("POST", "/v1/jobs/a.csv/retry", { indexes: [0] });
  await server.until("a.csv", { state: "finished", reason: "needs_consent" });
  expect(simulator.bill().requests).toBe(3);
  await server.ok("POST", "/v1/jobs/a.csv/retry", { indexes: [0], yes: true });
  await server.until("a.csv", { state: "finished", reason: "" });
  expect(simulator.bill().requests).toBe(4);
});

test("each shell words the same remedy for its own users, and leaves the users' own words alone", async () => {
  const { server, shop } = await service([], {}, { "a.csv": catalog(1) });
  const id = await server.create({ ...STEP, rows: products(2), budget_usd: 0 });
  await server.ok("POST", `/v1/jobs/${id}/start`);
  const { message } = await server.until(id, { state: "paused", reason: "budget", remedy: "raise_budget" });
  expect(message).toMatch(/could cost\. Start it again with a higher budget\.$/);
  expect((await shop.rowmill("status", "--name", id, "--json")).json).toMatchObject({
    message: expect.stringMatching(/could cost\. Run again with a higher --budget\.$/),
    remedy: "raise_budget",
  });

  const broken = await server.create({ model: STEP.model, key: "--budget", rows: products(1) });
  await server.ok("POST", `/v1/jobs/${broken}/check`);
  await server.until(broken, { check: { state: "done" } });
  const missing = { code: "missing_prompt", remedy: "give_prompt" };
  expect((await server.ok("GET", `/v1/jobs/${broken}/problems`)).problems).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ ...missing, message: "The step has no prompt. Give one as prompt." }),
      expect.objectContaining({
        code: "unknown_column",
        message: expect.stringContaining('"--budget"'),
        remedy: "choose_key",
      }),
    ]),
  );
  expect((await shop.rowmill("check", "a.csv", "--model", STEP.model, "--json")).json.problems).toMatchObject([
    { ...missing, message: "The step has no prompt. Give one with --prompt." },
  ]);
});
