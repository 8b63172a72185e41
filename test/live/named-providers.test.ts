import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { loopback } from "../http/loopback.ts";
import { mill } from "../support/mill.ts";

interface Heard {
  url?: string;
  key?: string;
  body: { model: string; messages: { content: string }[] };
}

/** A job on a server of its own, which says each prompt back unless `reply` says otherwise. */
async function onServer(
  step: object,
  reply: (heard: Heard, nth: number) => [number, object] | "reset" | undefined = () => undefined,
) {
  const heard: Heard[] = [];
  const { url } = await loopback(async (request, response) => {
    const call = { url: request.url, key: request.headers.authorization, body: (await json(request)) as Heard["body"] };
    const message = { content: call.body.messages.at(-1)?.content };
    const usual = {
      choices: [{ message, finish_reason: "stop" }],
      usage: { prompt_tokens: 10, completion_tokens: 19 },
    };
    const given = reply(call, heard.push(call) - 1) ?? [200, usual];
    if (given === "reset") request.socket.destroy();
    else response.writeHead(given[0]).end(JSON.stringify(given[1]));
  });
  const site = await mill({ rows: 3, step: { provider: "vllm", model: "qwen3", params: undefined, ...step } });
  Object.assign(site.environment, { VLLM_BASE_URL: url, OPENROUTER_BASE_URL: `${url}/api/v1` });
  return { ...site, heard };
}

test("a local server needs no key or price, and takes its own parameters", async () => {
  const { run, check, rows, heard } = await onServer({
    max_output_tokens: 600,
    params: { top_k: 5, chat_template_kwargs: { enable_thinking: false } },
  });
  expect(await check({ budgetUsd: 0 })).toMatchObject({
    ok: true,
    warnings: [],
    max_cost_usd: 0,
    steps: [{ mode: "live", batches: 0 }],
  });
  expect(await run({ budgetUsd: 0 })).toMatchObject({ state: "finished", spent_usd: 0, unpriced_requests: 0 });
  expect((await rows())[2]?.result).toBe("Say Product 2.");
  const messages = [{ role: "user", content: "Say Product 0." }];
  expect(heard[0]).toEqual({
    url: "/v1/chat/completions",
    key: undefined,
    body: { model: "qwen3", messages, max_tokens: 600, top_k: 5, chat_template_kwargs: { enable_thinking: false } },
  });
});

test("a job mixes it with OpenAI, each with its own key and mode", async () => {
  const { run, job, rows, heard, environment, simulator } = await onServer({});
  environment.VLLM_API_KEY = "the-key-of-vllm";
  job.steps.more = { model: "gpt-6-luna", prompt: "Then {{result}}" };
  await run();
  expect((await rows())[0]?.more).toContain("Then Say Product 0.");
  expect([heard.map(({ key }) => key), simulator.bill().liveRequests]).toEqual([
    Array(3).fill("Bearer the-key-of-vllm"),
    0,
  ]);
});

test("a call that is lost goes again if it is free, and not if it has a price", async () => {
  const lose = (_: Heard, nth: number) => (nth === 1 ? "reset" : undefined);
  expect((await (await onServer({}, lose)).run()).counts).toMatchObject({ done: 3 });
  const priced = await onServer({ price: { input: 1, output: 10 }, max_output_tokens: 100 }, lose);
  expect((await priced.run()).counts).toMatchObject({ done: 2, failed: 1 });
  expect((await priced.retry()).spent_usd).toBeGreaterThan(3 * 0.0002);
});

test("a price is what is paid, and a cost that the reply gives stands over it", async () => {
  const price = { input: 1, output: 10 };
  expect((await (await onServer({ price })).run()).spent_usd).toBeCloseTo(3 * 0.0002, 9);
  const choices = [
    { message: { content: [{ type: "thinking" }, { type: "text", text: "Yes" }] }, finish_reason: "eos" },
  ];
  const routed = await onServer({ provider: "openrouter", price }, () => [
    200,
    { choices, usage: { prompt_tokens: 1, cost: 0.25 } },
  ]);
  await expect(routed.run()).rejects.toMatchObject({ code: "missing_key" });
  routed.environment.OPENROUTER_API_KEY = "a-key";
  expect([(await routed.run()).spent_usd, (await routed.rows())[0]?.result]).toEqual([0.75, "Yes"]);
});

test("a model that the server lacks pauses the job, and fails no row", async () => {
  const { run } = await onServer({}, () => [
    404,
    { error: { message: 'model "qwen3" not found, try pulling it first' } },
  ]);
  expect(await run()).toMatchObject({
    state: "paused",
    reason: "unknown_model",
    message: expect.stringContaining("try pulling"),
    counts: { pending: 3 },
  });
});

test("a server that is not up pauses the job, and one that has moved is planned for", async () => {
  const { run, environment, heard } = await onServer({});
  const { url, server } = await loopback(() => {});
  server.close();
  const up = environment.VLLM_BASE_URL as string;
  environment.VLLM_BASE_URL = url;
  expect(await run()).toMatchObject({ state: "paused", reason: "provider_unreachable" });
  environment.VLLM_BASE_URL = up;
  expect([(await run()).counts.done, heard.length]).toEqual([3, 3]);
});

test.each([
  [{ provider: "opneai" }, 'Did you mean "openai"? Set OPNEAI_BASE_URL'],
  [{ provider: "llama.cpp" }, "such as openai or llama_cpp"],
  [{ mode: "batch" }, "only: live"],
  [{ kind: "image" }, "no image steps"],
  [{ params: { stream: true } }, "Leave stream out"],
])("says what is wrong with %j", async (step, words) => {
  const { check } = await onServer(step);
  expect((await check()).problems.map(({ message }) => message)).toEqual([expect.stringContaining(words)]);
});

test("groq, by its name, runs in Batch", async () => {
  const { run, environment, simulator } = await mill({
    step: { provider: "groq", model: "openai/gpt-oss-20b", params: undefined },
  });
  Object.assign(environment, {
    GROQ_BASE_URL: simulator.groqEnvironment.OPENAI_BASE_URL,
    GROQ_API_KEY: simulator.groqEnvironment.OPENAI_API_KEY,
  });
  expect(await run()).toMatchObject({ counts: { done: 10 }, unpriced_requests: 0 });
  expect(simulator.bill().batches).toMatchObject([{ provider: "groq", rows: 10 }]);
});

test.each([
  [404, "File Not Found"],
  [501, "This server does not support embeddings"],
])("a server that answers %i pauses the job, with its rows pending", async (status, message) => {
  const { run } = await onServer({}, () => [status, { error: { message } }]);
  expect(await run()).toMatchObject({
    state: "paused",
    reason: "bad_base_url",
    message: `vllm answered ${status}: ${message}. Check VLLM_BASE_URL, and that the server offers /v1/chat/completions.`,
    counts: { pending: 3 },
  });
});

test("an upstream failure inside a 200 goes again", async () => {
  const { run } = await onServer({}, (_, nth) =>
    nth === 0 ? [200, { error: { message: "down", code: 502 } }] : undefined,
  );
  expect((await run()).counts.done).toBe(3);
});

test("says what a server that takes nothing is answering", async () => {
  const { run } = await onServer({}, () => [503, { error: { message: "Loading model" } }]);
  expect((await run({ wait: false })).waiting_for).toContain("Loading model");
});

test("fails the row whose prompt Ollama cut", async () => {
  const choices = [{ message: { content: "A guess" }, finish_reason: "stop" }];
  const { run, environment } = await onServer({ provider: "ollama" }, (_, nth) => [
    200,
    { choices, usage: { prompt_tokens: 4095 + nth } },
  ]);
  environment.OLLAMA_BASE_URL = environment.VLLM_BASE_URL;
  expect(await run()).toMatchObject({ counts: { done: 2 }, errors: [{ code: "prompt_too_long", count: 1 }] });
});
