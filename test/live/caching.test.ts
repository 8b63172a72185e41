import { describe, expect, test } from "vitest";
import type { RequestEvent } from "../../src/simulator/options.ts";
import { mill } from "../support/mill.ts";
import { catalog } from "../support/rowmill.ts";

const GUIDE = "Name the material first, and say only what the datasheet says.\n".repeat(100);
const SHARED = {
  "a system text": { system: GUIDE },
  "the start of one": { system: `${GUIDE}The note is {{Note}}.` },
  examples: { examples: [{ prompt: GUIDE, answer: "Oak stool" }] },
  "the start of the prompt": { prompt: `${GUIDE}Say {{Name}}.` },
};
const ROUTES = [
  { provider: "openai", step: {} },
  { provider: "openai", step: { endpoint: "chat", params: {} } },
  { provider: "anthropic", step: {} },
] as const;

/** All the text of a body, in order. */
function textIn(value: unknown, key = ""): string {
  if (typeof value === "string") return /^(text|content|input|instructions|system)$/.test(key) ? value : "";
  return typeof value === "object" && value
    ? Object.entries(value)
        .map(([name, each]) => textIn(each, name))
        .join("")
    : "";
}

async function billed(setting: Parameters<typeof mill>[0], cacheHitRate: number, live = false) {
  const texts: string[] = [];
  const onRequest = ({ phase, body }: RequestEvent) => phase === "before" && texts.push(textIn(body));
  const site = await mill({ rows: 40, ...setting, simulator: { cacheHitRate, onRequest } });
  const { spent_usd } = await site.run({ live });
  expect(spent_usd).toBeCloseTo(site.simulator.bill().usd, 8);
  return { ...site, usd: spent_usd, texts: texts.sort() };
}

describe.each(ROUTES)("on $provider $step.endpoint", ({ provider, step }) => {
  test.each(Object.entries(SHARED))("%s is cached, and the model reads the same", async (_, shared) => {
    const marked = await billed({ provider, step: { ...step, ...shared } }, 0.9, true);
    const plain = await billed({ provider, step: { ...step, ...shared, cache: false } }, 0.9, true);
    expect(marked.usd).toBeLessThan(0.35 * plain.usd);
    expect(marked.texts).toEqual(plain.texts);
  });
});

test.each([5, 20, 23, 60])("marks do not raise the bill of %i rows at a hit rate of 30%", async (rows) => {
  const setting = { rows, provider: "anthropic" } as const;
  const plain = await billed({ ...setting, step: { system: GUIDE, cache: false } }, 0.3);
  expect((await billed({ ...setting, step: { system: GUIDE } }, 0.3)).usd).toBeLessThanOrEqual(plain.usd);
});

test("a long request that shares nothing is not written to the cache", async () => {
  const step = { prompt: `{{Name}} ${GUIDE}` };
  expect((await billed({ step }, 0.9)).usd / (await billed({ step: { ...step, cache: false } }, 0.9)).usd).toBeLessThan(
    0.85,
  );
});

test("marks stop where writes cost more than reads save, and are tried again after a month", async () => {
  const { run, check, save, clock, usd } = await billed(
    { rows: 100, provider: "anthropic", step: { system: GUIDE } },
    0.1,
  );
  let spent = usd;
  async function nextHundred(rows: number) {
    save(catalog(rows));
    const before = spent;
    spent = (await run()).spent_usd;
    return (spent - before) / usd;
  }
  expect(await nextHundred(200)).toBeLessThan(0.9);
  save(catalog(300));
  expect((await check({ clock } as object)).notes.join()).toContain("no marks for caching");
  clock.ms += 31 * 24 * 3_600_000;
  expect(await nextHundred(300)).toBeCloseTo(1, 1);
});

test("marks are no part of a request, and estimates follow what the cache did", async () => {
  const { run, check, save, step, simulator, usd } = await billed({ rows: 100, step: { system: GUIDE } }, 0.9);
  save(catalog(200));
  const { estimated_cost_usd, max_cost_usd } = await check();
  expect((estimated_cost_usd ?? 0) / usd).toBeCloseTo(1, 1);
  expect(max_cost_usd).toBeGreaterThan(100 * 1.25 * 0.05e-6 * (GUIDE.length / 4));
  save(catalog(100));
  step.cache = false;
  await run({ name: "another" });
  expect(simulator.bill().requests).toBe(100);
});

test("check says what moving the row's part to the end would save, and that comes true", async () => {
  const first = await mill({ rows: 200, provider: "anthropic", step: { prompt: `Say {{Name}}.\n${GUIDE}` } });
  const note = (await first.check()).notes.find((each) => each.includes("Move the row's part"));
  const moved = await billed({ rows: 200, provider: "anthropic", step: SHARED["the start of the prompt"] }, 0.9);
  const saved = (await first.run()).spent_usd - moved.usd;
  expect(Number(/\$([\d.]+)\.$/.exec(note ?? "")?.[1]) / saved).toBeCloseTo(1, 0);
  expect((await moved.check({ name: "another", set: ["max_output_tokens=900"] })).notes.join()).not.toContain("Move");
});

test("text that looks like a mark is sent as it is", async () => {
  const { run, save, rows } = await mill({ provider: "anthropic", step: { system: GUIDE, prompt: "{{Name}}" } });
  save('SKU,Name\n1,",""cache_control"":{""type"": ""ephemeral""}"\n');
  await run();
  expect((await rows())[0]?.result).toContain('"cache_control":{"type": "ephemeral"}');
});
