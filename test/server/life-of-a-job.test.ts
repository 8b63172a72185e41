import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SAMPLE_JOB } from "../../src/server/api/job-reply.ts";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";
import {
  eventually,
  KEY,
  PRIVATE,
  products,
  receiver,
  STEP,
  service,
  shapeOf,
  startServer,
  stoppedClock,
} from "./harness.ts";

test("pages a check's problems, spends nothing on a start that has them, and says so by webhook", async () => {
  const { server, simulator } = await service([PRIVATE]);
  const app = await receiver();
  const rows = products(2400).map((row, index) => ({ ...row, SKU: index % 2 ? "" : row.SKU }));
  const id = await server.create({ ...STEP, key: "SKU", rows, budget_usd: 5, webhook_url: app.url });
  const job = `/v1/jobs/${id}`;
  expect(await server.ok("GET", `${job}/problems`)).toMatchObject({ problems: [], checked: false });
  expect(await server.ok("POST", `${job}/check`)).toMatchObject({ state: "draft" });
  await server.until(id, { check: { state: "done", problems: 1200, can_skip_invalid: true, has_estimate: true } });
  const page = await server.ok("GET", `${job}/problems?cursor=999&limit=3`);
  expect(page).toMatchObject({
    problems: [{ index: 1999 }, { index: 2001 }, { index: 2003 }],
    cursor: 1002,
    remaining: 198,
  });

  await server.ok("POST", `${job}/start`);
  await server.until(id, { state: "paused", reason: "problems", webhook: { state: "delivered" } });
  expect(simulator.bill().calls).toEqual({});
  await server.ok("POST", `${job}/start`, { skip_invalid: "yes" });
  await eventually(() => expect(app.events().map(({ type }) => type)).toEqual(["job.paused", "job.finished"]));
  expect(await server.job(id)).toMatchObject({ reason: "", counts: { done: 1200, invalid: 1200 } });
  expect(await server.ok("GET", `${job}/rows?status=invalid&cursor=2&limit=2`)).toMatchObject({
    rows: [{ index: 3, status: "invalid", result: "" }, { index: 5 }],
    cursor: 6,
    remaining: 1197,
  });
});

test("counts a sample towards the job, pauses at the budget, and pays once for a retry that is sent twice", async () => {
  const { server, simulator } = await service([PRIVATE]);
  const app = await receiver();
  const id = await server.create({
    ...STEP,
    prompt: "First try {{Name}}",
    key: "SKU",
    rows: products(20),
    webhook_url: app.url,
  });
  const job = `/v1/jobs/${id}`;
  await server.ok("PUT", `${job}/definition`, { ...STEP, key: "SKU" });
  await server.ok("POST", `${job}/start`, { sample: 4, live: true, budget_usd: 1 });
  await server.until(id, { state: "finished", sample: true, rows: 4 });
  expect((await server.ok("GET", `${job}/rows`)).rows).toMatchObject([0, 5, 10, 15].map((index) => ({ index })));

  const keyed = { budget_usd: 0, idempotency_key: "start" };
  await server.ok("POST", `${job}/start`, keyed);
  await server.until(id, { state: "paused", reason: "budget", message: expect.not.stringContaining("--") });
  expect(await server.ok("POST", `${job}/start`, keyed)).toMatchObject({ state: "paused" });
  expect(await server.refusal("POST", `${job}/start`, { ...keyed, budget_usd: 9 })).toBe("409 idempotency_conflict");
  simulator.inject("refused", { match: "Product 7" });
  await server.ok("POST", `${job}/start`, { budget_usd: 2 });
  await server.until(id, { state: "finished", counts: { done: 19, failed: 1 }, budget_usd: 2 });
  expect(await server.ok("POST", `${job}/start`, { sample: 4, live: true })).toMatchObject({
    state: "finished",
    rows: 20,
  });
  expect(simulator.bill()).toMatchObject({ requests: 20, billedTwice: 0 });

  await Promise.all([1, 2].map(() => server.ok("POST", `${job}/retry`)));
  await server.until(id, { state: "finished", counts: { done: 20 } });
  for (const _ of [1, 2]) {
    await server.ok("POST", `${job}/retry`, { rows: "S2,S3", idempotency_key: "redo" });
    await server.until(id, { state: "finished" });
  }
  await server.ok("POST", `${job}/retry`, { rows: "S2,S3" });
  await server.until(id, { state: "finished" });
  expect(await server.refusal("POST", `${job}/retry`, { rows: "S4", idempotency_key: "redo" })).toBe(
    "409 idempotency_conflict",
  );
  expect(await server.refusal("POST", `${job}/retry`, { indexes: [20] })).toBe("400 unknown_row");
  await server.ok("POST", `${job}/retry`, { rows: ["S99"] });
  await server.until(id, { state: "finished", reason: "unknown_row" });
  expect(simulator.bill().requests).toBe(23);

  await eventually(() => expect(app.calls).toHaveLength(6));
  expect(new Set(app.events().map((event) => event.id)).size).toBe(6);
  expect(app.events().filter(({ type }) => type === "job.paused")).toHaveLength(1);
});

test("keeps a job cancelled until a retry, even when the cancel comes while it is being planned", async () => {
  const clock = stoppedClock();
  const { server, simulator } = await service([PRIVATE], clock.options);
  const app = await receiver();
  const sent = await server.create({ ...STEP, rows: products(10), budget_usd: 1, webhook_url: app.url });
  await server.ok("POST", `/v1/jobs/${sent}/start`);
  await server.until(sent, { batches: { accepted: 1 } });
  expect(await server.refusal("POST", `/v1/jobs/${sent}/retry`)).toBe("409 job_running");
  await server.ok("POST", `/v1/jobs/${sent}/start`, { budget_usd: 3 });
  for (const verb of ["cancel", "cancel", "start"]) {
    expect(await server.ok("POST", `/v1/jobs/${sent}/${verb}`)).toMatchObject({ state: "cancelled" });
  }
  await server.until(sent, { state: "cancelled", batches: { accepted: 0 }, webhook: { state: "delivered" } });

  const files = await receiver();
  const planned = await server.create({ ...STEP, budget_usd: 1, input_url: files.url, webhook_url: app.url });
  files.answer = async () => {
    await server.ok("POST", `/v1/jobs/${planned}/cancel`);
    return [200, catalog(5, (row) => `Other ${row}`)];
  };
  await server.ok("POST", `/v1/jobs/${planned}/start`);
  await server.until(planned, { state: "cancelled", webhook: { state: "delivered" } });
  expect(simulator.bill().creates).toBe(1);
  expect(app.events().map(({ type }) => type)).toEqual(["job.cancelled", "job.cancelled"]);

  files.answer = () => [200, catalog(5, (row) => `Other ${row}`)];
  for (const id of [sent, planned]) await server.ok("POST", `/v1/jobs/${id}/retry`);
  await eventually(() => expect(simulator.bill().creates).toBe(3));
  clock.nowMs += 1000;
  for (const id of [sent, planned]) await server.until(id, { state: "finished", counts: { pending: 0 } });
  expect(simulator.bill()).toMatchObject({ requests: 15, billedTwice: 0 });
});

test("sends a webhook again under the same id, across a restart, and gives up on a 400", async () => {
  const { server, shop } = await service([PRIVATE]);
  const app = await receiver();
  app.answer = (path) => [path === "/refuses" ? 400 : path === "/initialize" ? 200 : 503];
  const refused = await server.finish({ ...STEP, rows: products(1), webhook_url: `${app.url}/refuses` });
  await server.until(refused.id, { webhook: { state: "failed", attempts: 5, error: "The URL answered 400." } });

  const sample = await server.ok("POST", "/v1/webhooks/sample", { webhook_url: `${app.url}/initialize` });
  expect(sample).toEqual({ delivered: true, status: 200, error: "" });
  expect(shapeOf(app.events().at(-1)?.data)).toEqual(shapeOf(SAMPLE_JOB));

  const { id } = await server.finish({ ...STEP, rows: products(1), webhook_url: `${app.url}/down` });
  const attempts = () => app.calls.filter(({ path }) => path === "/down");
  await eventually(() => expect(attempts().length).toBeGreaterThan(6));
  server.child.kill("SIGTERM");
  await server.ended;
  app.answer = () => [200];
  await (await startServer(shop, PRIVATE)).until(id, { webhook: { state: "delivered" } });
  expect(attempts().filter(({ status }) => status === 200)).toHaveLength(1);
  expect(new Set(attempts().map(({ headers, body }) => headers["webhook-id"] + body)).size).toBe(1);
});

test("waits on SIGTERM for the reply to a create, and carries on with many jobs after a restart", async () => {
  let atCreate = async () => {};
  const { server, shop, simulator } = await service([], {
    onRequest: ({ operation, phase }) => operation === "create" && phase === "after" && atCreate(),
  });
  const wanted = Array.from({ length: 24 }, (_, job) => ({ ...STEP, rows: products(5, job * 5), budget_usd: 1 }));
  const [first = "", ...others] = await Promise.all(wanted.map(server.create));
  atCreate = async () => {
    server.child.kill("SIGTERM");
    await eventually(() => expect(fetch(`${server.url}/healthz`)).rejects.toThrow());
  };
  await server.ok("POST", `/v1/jobs/${first}/start`);
  expect((await server.ended).code).toBe(0);
  expect((await shop.rowmill("status", "--json")).json.jobs).toMatchObject([{ batches: { accepted: 1 } }]);

  atCreate = async () => {};
  const next = await startServer(shop);
  await Promise.all(others.map((id) => next.ok("POST", `/v1/jobs/${id}/start`)));
  for (const id of [first, ...others]) await next.until(id, { state: "finished" });
  expect(simulator.bill()).toMatchObject({ requests: 120, creates: 24 });
  expect(await (await next.send("/metrics")).text()).toContain('rowmill_jobs{state="finished"} 24\n');
  const page = await next.ok("GET", "/v1/jobs?cursor=20&limit=3");
  expect([page.jobs.length, page.cursor, page.remaining]).toEqual([3, 23, 1]);
});

test.runIf(process.platform === "linux")("starts its background process again if that alone is killed", async () => {
  const { server } = await service();
  const { pid } = server.child;
  process.kill(Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8")), "SIGKILL");
  expect(await server.finish({ ...STEP, rows: products(2) })).toMatchObject({ counts: { done: 2 } });
});

test("shows the command line's jobs, and drives one only when asked", async () => {
  const clock = stoppedClock();
  const files = { "a.csv": catalog(3), "b.csv": catalog(3, (row) => `Other ${row}`) };
  const { server, shop, simulator } = await service([], clock.options, files);
  const name = "Spring/../50% ü?#";
  const flags = ["--model", STEP.model, "--prompt", STEP.prompt, "--yes", "--no-wait"];
  await Promise.all([shop.rowmill("run", "a.csv", "--name", name, ...flags), shop.rowmill("run", "b.csv", ...flags)]);
  const { jobs } = await server.ok("GET", "/v1/jobs");
  const { id } = jobs.find(({ job }: { job: string }) => job === name);
  expect(id).toMatch(/^~[\w-]+$/);

  await server.ok("POST", "/v1/jobs/b.csv/cancel");
  await server.until("b.csv", { state: "cancelled", driven: false, batches: { accepted: 0 } });
  await server.ok("POST", "/v1/jobs/b.csv/retry", { yes: true });
  await eventually(() => expect(simulator.bill().creates).toBe(3));
  clock.nowMs += 1000;
  await server.until("b.csv", { state: "finished", counts: { done: 3 } });
  expect(await server.job(id)).toMatchObject({
    state: "running",
    driven: false,
    from_command_line: true,
    counts: { done: 0 },
  });
  expect(await server.refusal("POST", `/v1/jobs/${id}/check`)).toBe("409 not_a_draft");

  // That the server was once asked to drive a job says nothing of a later run.
  await shop.rowmill("retry", "b.csv", "--rows", "2", "--yes", "--no-wait", ...QUICK);
  clock.nowMs += 1000;
  await server.ok("POST", `/v1/jobs/${id}/start`, { budget_usd: 1 });
  const finished = await server.until(id, { state: "finished" });
  expect(await server.job("b.csv")).toMatchObject({ state: "running", driven: false });
  expect(JSON.stringify(finished)).not.toContain(shop.folder);
  expect(await (await fetch(finished.outputs[0]?.url ?? "")).text()).toContain("S2,Product 2,note 2,Reply to");
});

test("a served job may use a named provider only if the server allows it, and may have a deadline", async () => {
  const shop = await workshop();
  const { OPENAI_BASE_URL, OPENAI_API_KEY } = shop.environment;
  Object.assign(shop.environment, {
    ROWMILL_API_KEY: KEY,
    VLLM_BASE_URL: OPENAI_BASE_URL,
    VLLM_API_KEY: OPENAI_API_KEY,
    OTHER_BASE_URL: OPENAI_BASE_URL,
  });
  const server = await startServer(shop, "--allow-provider", "vllm");
  const job = { model: "qwen3", prompt: "{{Name}}", rows: products(2), budget_usd: 1 };
  const [allowed, other] = [
    await server.create({ ...job, provider: "vllm" }),
    await server.create({ ...job, provider: "other" }),
  ];
  expect(await server.refusal("POST", `/v1/jobs/${allowed}/start`, { deadline: "soon" })).toBe("400 invalid_option");
  for (const id of [allowed, other]) await server.ok("POST", `/v1/jobs/${id}/start`, { deadline: "6h" });
  await server.until(allowed, { state: "finished", deadline: expect.stringMatching(/Z$/) });
  await server.until(other, { reason: "problems", message: expect.stringContaining("--allow-provider other") });
  expect(shop.simulator.bill().calls.live).toBe(2);
});
