import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { SimulatorOptions } from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { addSampleProducts } from "../../src/simulator/bubble/sample-products.ts";
import { loopback } from "../http/loopback.ts";
import { mill } from "../support/mill.ts";
import { QUICK, workshop } from "../support/rowmill.ts";

const OUTPUT = { path: "bubble:product", columns: { "AI title": "{{result}}" } };

async function app(things: number, simulator: SimulatorOptions = {}) {
  const made = await mill({ simulator: { things, ...simulator } });
  Object.assign(made.job, {
    name: "shop",
    input: "bubble:product",
    key: undefined,
    outputs: [structuredClone(OUTPUT)],
  });
  const { bubble } = made.simulator;
  const wrong = () => bubble.things("product").filter((thing) => thing["AI title"] !== answerFor(`Say ${thing.Name}.`));
  return { ...made, bubble, wrong, idOf: (nth: number) => bubble.things("product")[nth]?._id ?? "" };
}

test("reads past the cursor's ceiling, through tied dates and rare fields", async () => {
  const { bubble, job, run, rows } = await app(900, { bubble: { maxCursor: 200 } });
  bubble.add(
    "product",
    Array.from({ length: 380 }, (_, nth) => ({ Name: `Bulk ${nth}` })),
  );
  bubble.add("product", [{ Name: "Last", "AI picture": "//cdn.example/a.png" }]);
  job.outputs = [];
  await run();
  const read = await rows();
  expect(read.map(({ _id }) => _id).sort()).toEqual(
    bubble
      .things("product")
      .map(({ _id }) => _id)
      .sort(),
  );
  expect(read.at(-1)).toMatchObject({ Name: "Last", "AI picture": "//cdn.example/a.png" });
  expect(bubble.calls.write).toBe(0);
});

test("refuses a count that it cannot prove, and buys nothing", async () => {
  const { bubble, run, simulator } = await app(0, { bubble: { maxCursor: 100 } });
  bubble.add(
    "product",
    Array.from({ length: 3000 }, (_, nth) => ({ Name: `Bulk ${nth}` })),
  );
  await expect(run()).rejects.toMatchObject({ code: "source_incomplete" });
  expect(simulator.bill().requests).toBe(0);
});

test("writes each Thing once under a rate limit, and in the second week only what changed", async () => {
  const { bubble, run, wrong, idOf, simulator } = await app(400, { bubble: { requestsPerMinute: 150 } });
  expect(await run()).toMatchObject({ state: "finished", written_back: { written: 400, gone: 0, refused: 0 } });
  expect([wrong(), bubble.calls.limited > 0]).toEqual([[], true]);

  // Our own writes have changed every Thing's date.
  const { write } = bubble.calls;
  await run();
  const { list, limited } = bubble.calls;
  await run();
  expect([bubble.calls.list - list, bubble.calls.write]).toEqual([1, write]);
  expect(bubble.calls.limited).toBe(limited);

  bubble.edit(idOf(3), { Name: "Ash stool" });
  bubble.edit(idOf(4), { Price: 1 });
  bubble.remove(idOf(5));
  addSampleProducts(bubble, 2);
  expect(await run()).toMatchObject({ rows: 401, written_back: { written: 3 } });
  expect([wrong(), bubble.repeatedWrites, bubble.calls.write - write]).toEqual([[], 0, 3]);
  expect(simulator.bill().requests).toBe(403);
});

test("a result that is written over the field it was made from is not bought again", async () => {
  const { job, run, bubble, simulator } = await app(20);
  job.outputs = [{ path: "bubble:product", columns: { Name: "{{result}}" } }];
  await run();
  const names = bubble.things("product").map(({ Name }) => Name);
  await run();
  expect(names[0]).toBe(answerFor("Say Oak stool 0."));
  expect([bubble.things("product").map(({ Name }) => Name), simulator.bill().requests]).toEqual([names, 20]);
});

test("a wrong field name costs nothing and changes nothing", async () => {
  const { job, run, bubble, simulator } = await app(20);
  job.outputs = [{ path: "bubble:product", columns: { "AI titel": "{{result}}" } }];
  await expect(run()).rejects.toMatchObject({ code: "bubble_refused", message: expect.stringContaining("AI titel") });
  expect([simulator.bill().requests, bubble.writes.size]).toEqual([0, 0]);
});

test("a deleted Thing and a failed row fail alone, and a sample writes nothing", async () => {
  const { run, retry, bubble, wrong, idOf, simulator } = await app(20, { runMs: 60_000 });
  await run({ sample: 3 });
  expect(bubble.calls.write).toBe(0);
  simulator.inject("refused", { match: "shelf 12" });
  await run({ wait: false });
  bubble.remove(idOf(1));
  expect(await run()).toMatchObject({
    state: "finished",
    counts: { failed: 1 },
    written_back: { written: 18, gone: 1 },
  });
  expect(wrong()).toEqual([expect.not.objectContaining({ "AI title": expect.anything() })]);
  await retry();
  expect([wrong(), bubble.repeatedWrites]).toEqual([[], 0]);
});

test("constraints choose the Things", async () => {
  const { job, run } = await app(70);
  job.constraints = [{ key: "Material", constraint_type: "equals", value: "solid oak" }];
  expect(await run()).toMatchObject({ rows: 10, written_back: { written: 10 } });
});

test("a field that is empty everywhere is blank, a wrong one is a problem, and a week with no match is quiet", async () => {
  const { job, step, run, simulator } = await app(5);
  step.prompt = "Say {{Name}}.{{Materiel}}";
  await expect(run()).rejects.toMatchObject({ problems: [{ code: "unknown_column" }] });
  step.prompt = "Say {{Name}}.{{Material}}";
  job.constraints = [{ key: "AI title", constraint_type: "is_empty" }];
  for (let week = 0; week < 2; week++) expect(await run()).toMatchObject({ state: "finished", counts: { done: 5 } });
  expect(simulator.bill().requests).toBe(5);
});

test("an edit and its restore reach the Thing at once, and another version of the app gets every result", async () => {
  const job = {
    input: "bubble:product",
    steps: { result: { model: "gpt-6-luna", prompt: "Say {{Name}}." } },
    outputs: [OUTPUT],
  };
  const sameThings = { things: 3, now: () => Date.UTC(2027, 0, 4) };
  const shop = await workshop({ "job.yaml": JSON.stringify(job) }, sameThings);
  const titles = ({ simulator }: typeof shop) => simulator.bubble.things("product").map((thing) => thing["AI title"]);
  await shop.rowmill("run", "job.yaml", "--yes", ...QUICK);
  const [made, id = ""] = [titles(shop), shop.simulator.bubble.things("product")[0]?._id];
  writeFileSync(join(shop.folder, "fix.csv"), `_id,result\n${id},Typed\n`);
  expect((await shop.rowmill("import", "job.yaml", "fix.csv", "--yes")).code).toBe(0);
  expect(titles(shop)).toEqual(made.with(0, "Typed"));
  await shop.rowmill("restore", "job.yaml", "--rows", id);
  expect(titles(shop)).toEqual(made);

  await shop.rowmill("run", "job.yaml", ...QUICK);
  const live = await workshop({}, sameThings);
  shop.environment.BUBBLE_BASE_URL = live.environment.BUBBLE_BASE_URL;
  await shop.rowmill("run", "job.yaml", ...QUICK);
  expect([titles(live), shop.simulator.bill().requests]).toEqual([made, 3]);
});

test("the token does not follow a redirect", async () => {
  const { run, environment } = await app(5);
  const seen: unknown[] = [];
  const elsewhere = await loopback((request, response) => response.end(String(seen.push(request.headers))));
  const moved = await loopback((_, response) => response.writeHead(307, { location: elsewhere.url }).end());
  environment.BUBBLE_BASE_URL = `${moved.url}/api/1.1`;
  await expect(run()).rejects.toMatchObject({ code: "bad_base_url" });
  expect(seen).toEqual([]);
});

test.each(["before", "after"])("a kill %s a write leaves each picture bought once and written once", async (at) => {
  const job = {
    input: "bubble:product",
    steps: { photo: { kind: "image", model: "gpt-image-2", prompt: "{{Name}} in a bright room" } },
    media: { public_url: "https://cdn.example/media" },
    outputs: [{ path: "bubble:product", columns: { "AI picture": "{{photo}}" } }],
  };
  let writes = 0;
  const shop = await workshop(
    { "job.yaml": JSON.stringify(job) },
    {
      things: 120,
      async onRequest({ phase, method, provider }) {
        if (provider !== "bubble" || method !== "PATCH" || phase !== at || ++writes !== 60) return;
        first.child.kill("SIGKILL");
        await first.ended;
      },
    },
  );
  const first = shop.start("run", "job.yaml", "--yes", ...QUICK);
  expect((await first.ended).signal).toBe("SIGKILL");
  expect((await shop.rowmill("run", "job.yaml", ...QUICK)).code).toBe(0);
  const { bubble } = shop.simulator;
  const files = bubble
    .things("product")
    .map((thing) => String(thing["AI picture"]).replace("https://cdn.example/", ""));
  expect(new Set(files.filter((file) => existsSync(join(shop.folder, file)))).size).toBe(120);
  expect([bubble.repeatedWrites, Math.max(...bubble.writes.values())]).toEqual([0, 1]);
  expect(shop.simulator.bill()).toMatchObject({ requests: 120, billedTwice: 0 });
});
