import { expect, test } from "vitest";
import { products, STEP, service } from "./harness.ts";

test("fields that are sent in the URL, where the body should have them, buy nothing", async () => {
  const { server, simulator } = await service();
  const id = await server.create({ ...STEP, budget_usd: 5, rows: products(3) });
  for (const query of ["plan_only=true", "sample=2"])
    expect(await server.refusal("POST", `/v1/jobs/${id}/start?${query}`)).toBe("400 invalid_request");
  expect([(await server.job(id)).state, simulator.bill().creates]).toEqual(["draft", 0]);
});

test("a job cannot be left to run without any budget", async () => {
  const { server } = await service();
  const monthly = await server.finish({ ...STEP, budget_usd: undefined, monthly_budget_usd: 5, rows: products(3) });
  await server.ok("PUT", `/v1/jobs/${monthly.id}/definition`, { ...STEP, prompt: "Shout {{Name}}" });
  expect(await server.refusal("POST", `/v1/jobs/${monthly.id}/start`, { yes: true })).toMatch("missing_budget");

  const job = `/v1/jobs/${(await server.finish({ ...STEP, rows: products(3) })).id}`;
  await server.ok("PUT", `${job}/definition`, { ...STEP, monthly_budget_usd: 5 });
  await server.ok("DELETE", `${job}/budget`);
  await server.ok("DELETE", `${job}/draft`);
  expect(await server.refusal("POST", `${job}/retry`, { indexes: [0], yes: true })).toMatch("missing_budget");
});

test("an index that a sample of a new file shows as another row edits and buys nothing", async () => {
  const { server, simulator } = await service();
  const { id, snapshot } = await server.finish({ ...STEP, key: "SKU", rows: products(3) });
  const job = `/v1/jobs/${id}`;
  await server.ok("PUT", `${job}/input?name=next.csv`, "SKU,Name\nS9,New\nS1,Other\nS0,Product 0\n");
  await server.ok("POST", `${job}/start`, { sample: 3 });
  await server.until(id, { state: "finished", sample: true });
  const { requests } = simulator.bill();
  const cell = { step: "result", value: "Mine", snapshot };
  expect(await server.refusal("PUT", `${job}/cell`, { ...cell, index: 0 })).toBe("409 job_changed");
  for (const verb of ["retry", "approve", "restore"])
    expect(await server.refusal("POST", `${job}/${verb}`, { indexes: [1, 2], snapshot })).toBe("409 job_changed");

  await server.ok("PUT", `${job}/cell`, { ...cell, index: 1 });
  await server.ok("PUT", `${job}/cell`, { ...cell, index: 0, in_force: true });
  expect((await server.ok("GET", `${job}/edits?all=true`)).pins).toMatchObject([{ key: "S0" }, { key: "S1" }]);
  expect(simulator.bill().requests).toBe(requests);
});

test("a redo that is sent twice is bought once while other rows are pending, and again after an edit", async () => {
  const { server, simulator } = await service();
  const steps = { copy: STEP, local: { ...STEP, prompt: "Translate {{copy}}" } };
  const { id } = await server.finish({ steps, key: "SKU", rows: products(3) });
  const edit = (index: number) => server.ok("PUT", `/v1/jobs/${id}/cell`, { index, step: "copy", value: "Mine" });
  async function redo() {
    await server.ok("POST", `/v1/jobs/${id}/retry`, { rows: ["S0"], step: "copy" });
    await server.until(id, { state: "paused", reason: "rows_pending" });
    return simulator.timesBilled("Title for Product 0");
  }
  await edit(2);
  expect([await redo(), await redo()]).toEqual([2, 2]);
  await edit(0);
  expect([await redo(), await redo()]).toEqual([3, 3]);
});
