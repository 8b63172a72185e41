import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { eventually, PRIVATE, products, receiver, STEP, service, stoppedClock } from "../server/harness.ts";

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
