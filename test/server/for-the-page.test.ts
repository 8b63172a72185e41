import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { sheetData, workbookParts, zipped } from "../formats/make-workbook.ts";
import { catalog, QUICK } from "../support/rowmill.ts";
import { products, STEP, service, stoppedClock } from "./harness.ts";

const FEED = { path: "feed.tsv", format: "merchant", columns: { id: "{{SKU}}", description: "{{result}}" } };

test("a plan sends and changes nothing, and consent to it covers no larger one", async () => {
  const { server, simulator } = await service();
  const { id, edition, snapshot } = await server.finish({
    ...STEP,
    group_by: "Name",
    rows: [...products(3), ...products(3)],
  });
  const redo = { indexes: [0, 1, 3], edition, snapshot };
  const asked = await server.ok("POST", `/v1/jobs/${id}/retry`, { ...redo, plan_only: true, budget_usd: 99 });
  expect(asked).toMatchObject({ budget_usd: 50, check: { state: "running" } });
  await server.until(id, {
    state: "finished",
    budget_usd: 50,
    check: { id: asked.check.id, state: "done", requests: 2 },
  });
  await server.ok("POST", `/v1/jobs/${id}/retry`, { ...redo, agreed_requests: 1 });
  await server.until(id, { state: "finished", reason: "plan_changed" });
  expect(simulator.bill().requests).toBe(3);

  await server.ok("PUT", `/v1/jobs/${id}/input?name=a.csv`, catalog(4));
  expect(await server.refusal("POST", `/v1/jobs/${id}/start`, { edition })).toBe("409 job_changed");
  await server.ok("POST", `/v1/jobs/${id}/start`, { agreed_requests: 1 });
  await server.until(id, { state: "finished", rows: 4 });
  expect(await server.refusal("POST", `/v1/jobs/${id}/approve`, { indexes: [0], snapshot })).toBe("409 job_changed");
});

test("the earlier steps are offered only until a run of the new ones has finished", async () => {
  const { server } = await service();
  const { id } = await server.finish({ ...STEP, rows: products(3) });
  await server.ok("PUT", `/v1/jobs/${id}/definition`, { ...STEP, prompt: "Other {{Name}}" });
  await server.ok("POST", `/v1/jobs/${id}/start`, { yes: true, budget_usd: 0.000001 });
  await server.until(id, { state: "paused", reason: "budget", has_earlier_steps: true });
  await server.ok("POST", `/v1/jobs/${id}/start`, { budget_usd: 5 });
  await server.until(id, { state: "finished", has_earlier_steps: false });
});

test("a search follows edits and redos, and filters choose by check and by change", async () => {
  const { server } = await service();
  const { id } = await server.finish({
    ...STEP,
    key: "SKU",
    checks: [{ banned: "Product 2000" }],
    rows: products(2100),
  });
  const found = async (query: string) => (await server.ok("GET", `/v1/jobs/${id}/matches?${query}`)).indexes;
  const edit = (index: number, value: string) =>
    server.ok("PUT", `/v1/jobs/${id}/cell`, { index, step: "result", value });
  expect([await found("text=s1023"), await found("text=s1024 reply"), await found("error=banned")]).toEqual([
    [1023],
    [1024],
    [2000],
  ]);
  await edit(1500, `Größe ${"long ".repeat(20_000)}`);
  await edit(2000, "Mended");
  expect([await found("text=GRÖßE"), await found("text=s2099"), await found("error=banned")]).toEqual([
    [1500],
    [2099],
    [],
  ]);
  expect(await found("change=edited")).toEqual([1500, 2000]);

  const { values } = await server.ok("GET", `/v1/jobs/${id}/cell?index=2000&step=result`);
  expect(values).toMatchObject([
    { origin: "edit", is_shown: true },
    { origin: "rejected", answer: { result: answerFor("Title for Product 2000") } },
  ]);
  await server.ok(
    "PUT",
    `/v1/jobs/${id}/input?name=a.csv`,
    catalog(2101, (row) => (row === 1500 || row === 7 ? "Jug" : `Product ${row}`)),
  );
  await server.ok("POST", `/v1/jobs/${id}/start`);
  await server.until(id, { state: "finished" });
  expect([await found("change=new"), await found("change=changed"), await found("change=stale")]).toEqual([
    [2100],
    [7, 1500],
    [1500],
  ]);
});

test("a typed field is held to its schema, and keeps the others", async () => {
  const { server } = await service();
  const schema = { type: "object", properties: { title: { type: "string" }, size: { type: "integer" } } };
  const { id } = await server.finish({ ...STEP, schema, rows: products(1) });
  const cell = { index: 0, step: "result", field: "size" };
  const fields = async () => (await server.ok("GET", `/v1/jobs/${id}/rows`)).rows[0].fields;
  const [title] = await fields();
  expect(await server.refusal("PUT", `/v1/jobs/${id}/cell`, { ...cell, value: "large" })).toBe("400 invalid_edit");
  const [, { value: was }] = await fields();
  await server.ok("PUT", `/v1/jobs/${id}/cell`, { ...cell, was, value: " 42" });
  expect(await server.refusal("PUT", `/v1/jobs/${id}/cell`, { ...cell, was, value: "7" })).toBe("409 job_changed");
  expect(await fields()).toEqual([title, { name: "size", value: "42" }]);
});

test("a workbook's products are proposed, shown and run from the same sheet, and a copy pays nothing", async () => {
  const { server, simulator } = await service();
  const sheets = {
    "Read me": sheetData([
      ["Field", "Meaning"],
      ["a", "b"],
    ]),
    Products: sheetData([
      ["SKU", "Name"],
      ["1", "Jug"],
      ["2", "Cup"],
      ["3", "Pan"],
    ]),
  };
  const id = await server.create({ budget_usd: 1 });
  await server.send(`/v1/jobs/${id}/input?name=a.xlsx`, {
    method: "PUT",
    body: new Uint8Array(await zipped(workbookParts({ sheets }))),
  });
  expect(await server.ok("GET", `/v1/jobs/${id}/survey`)).toMatchObject({ sheet: "Products", rows: 3, keys: ["SKU"] });
  await server.ok("PUT", `/v1/jobs/${id}/definition`, STEP);
  expect((await server.ok("POST", `/v1/jobs/${id}/preview`)).detected.sheet).toBe("Products");
  await server.ok("POST", `/v1/jobs/${id}/start`);
  await server.until(id, { state: "finished", rows: 3 });
  const copy = await server.ok("POST", `/v1/jobs/${id}/copy`);
  await server.ok("POST", `/v1/jobs/${copy.id}/start`);
  await server.until(copy.id, { state: "finished", counts: { done: 3 } });
  expect(simulator.bill().requests).toBe(3);
});

test("slips in a prompt are named once", async () => {
  const { server } = await service();
  async function findings(step: object) {
    const id = await server.create({
      ...STEP,
      params: {},
      ...step,
      rows: products(300).map((row) => ({ ...row, Photo: "https://cdn.example/1" })),
    });
    await server.ok("POST", `/v1/jobs/${id}/check`);
    const { check } = await server.until(id, { check: { state: "done" } });
    const { problems } = await server.ok(
      "GET",
      `/v1/jobs/${id}/problems?limit=1&kind=${check.ok ? "warnings" : "problems"}`,
    );
    return [check.problems, problems[0]?.code];
  }
  expect(await findings({ prompt: "Title for {{Name" })).toEqual([1, "invalid_template"]);
  expect(await findings({ prompt: "Title for {Name}" })).toEqual([0, "single_braces"]);
  expect(await findings({ prompt: "A title" })).toEqual([0, "constant_prompt"]);
  expect(await findings({ kind: "image", model: "gpt-image-2.5-flare", params: {}, prompt: "Like {{Photo}}" })).toEqual(
    [0, "address_in_prompt"],
  );
});

test("a workbook that Excel could not hold is refused before its first byte", async () => {
  const { server } = await service();
  const { id } = await server.finish({ ...STEP, rows: [...products(3000), { SKU: "x".repeat(40_000), Name: "Last" }] });
  expect(await server.refusal("GET", `/v1/jobs/${id}/outputs/results.xlsx`)).toBe("400 xlsx_limit_exceeded");
});

test("a feed's link speaks to a person before it is ready, and serves the command line's job during a redo", async () => {
  const clock = stoppedClock();
  const job = { input: "a.csv", key: "SKU", steps: { result: STEP }, outputs: [FEED] };
  const { server, shop } = await service([], clock.options, { "a.csv": catalog(2), "job.yaml": JSON.stringify(job) });
  const id = await server.create({ ...STEP, rows: products(1, 50), outputs: [FEED], budget_usd: 1 });
  await server.ok("POST", `/v1/jobs/${id}/start`);
  const { outputs } = await server.until(id, { has_results: true });
  const early = await fetch(outputs[0]?.url ?? "", { headers: { accept: "text/html" } });
  expect([early.status, await early.text()]).toEqual([503, "A feed is served once the whole job has finished."]);

  await shop.rowmill("run", "job.yaml", "--yes", "--live", ...QUICK);
  await shop.rowmill("retry", "job.yaml", "--rows", "S0", "--yes", "--no-wait", ...QUICK);
  expect((await server.job("job.yaml")).state).toBe("running");
  expect(await (await server.send("/v1/jobs/job.yaml/outputs/feed.tsv")).text()).toContain(
    answerFor("Title for Product 0"),
  );
});
