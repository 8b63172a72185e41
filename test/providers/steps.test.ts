import { expect, test } from "vitest";
import type { Step } from "../../src/definition/job-schema.ts";
import { PROVIDER_NAMES, type ProviderName } from "../../src/definition/provider-names.ts";
import type { JsonObject } from "../../src/json/json.ts";
import { stringifyJson } from "../../src/json/stringify-json.ts";
import type { Image, StepValues } from "../../src/providers/adapter.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { codes, compile, listener, requestOf, STEPS } from "./harness.ts";

const IMAGE: Step = { kind: "image", model: "gpt-image-2.5-flare" };
const url = (address: string): Image => ({ kind: "url", url: address });
const stepOf = (provider: ProviderName, step: Step): Step => ({ ...STEPS[provider], ...step });

test.each<[Step, ProviderName | undefined]>([
  [{ model: "gpt-6-luna" }, "openai"],
  [{ model: "ft:gpt-5.4:acme::1" }, "openai"],
  [{ model: "text-embedding-3-small" }, "openai"],
  [{ model: "claude-haiku-5-5" }, "anthropic"],
  [{ model: "models/gemini-3.8-flash" }, "gemini"],
  [{ format: "acme/clip" }, "sume"],
  [{ model: "llama-4" }, undefined],
])("%j is claimed by %s", (step, provider) => {
  expect(PROVIDER_NAMES.filter((name) => ADAPTERS[name].claims(step))).toEqual(provider ? [provider] : []);
});

// These are fingerprinted. A change to one makes every user pay again for every row.
test.each<[ProviderName, Step, string, string]>([
  ["openai", { system: "S" }, "/v1/responses", '{"model":"gpt-6-luna","instructions":"S","input":"Hello"}'],
  [
    "openai",
    { system: " ", endpoint: "chat" },
    "/v1/chat/completions",
    '{"model":"gpt-6-luna","messages":[{"role":"user","content":"Hello"}]}',
  ],
  ["openai", { kind: "embedding", model: "e" }, "/v1/embeddings", '{"model":"e","input":"Hello"}'],
  [
    "openai",
    { kind: "image", model: "i", params: { n: 2 } },
    "/v1/images/generations",
    '{"model":"i","prompt":"Hello","n":2}',
  ],
  [
    "anthropic",
    { model: "c", system: "S" },
    "/v1/messages",
    '{"model":"c","max_tokens":4096,"system":"S","messages":[{"role":"user","content":"Hello"}]}',
  ],
  [
    "gemini",
    { system: "S" },
    "generateContent",
    '{"contents":[{"role":"user","parts":[{"text":"Hello"}]}],"systemInstruction":{"parts":[{"text":"S"}]}}',
  ],
  [
    "gemini",
    { kind: "image" },
    "generateContent:image",
    '{"contents":[{"role":"user","parts":[{"text":"Hello"}]}],"generationConfig":{"responseModalities":["IMAGE"]}}',
  ],
  [
    "sume",
    { input: { a: 1 }, schema: { type: "object" } },
    "bulk-runs",
    '{"instruction":"Hello","input":{"a":1},"output_schema":{"type":"object"}}',
  ],
])("the body for %s with %j stays the same", (provider, step, endpoint, json) => {
  const { lane, body, problems } = requestOf(provider, stepOf(provider, step));
  expect([lane.endpoint, stringifyJson(body), problems]).toEqual([endpoint, json, []]);
});

const SCHEMA = { type: "object", properties: { title: { type: "string" } } };

test.each<[ProviderName, Step, string, string, string]>([
  ["openai", { prompt: undefined }, "missing_prompt", "prompt", "--prompt"],
  ["openai", { model: undefined }, "missing_model", "model", "--model"],
  ["openai", { prompt: " " }, "empty_prompt", "prompt", "blank"],
  ["openai", { concurrency: 0.5 }, "bad_parameter", "concurrency", "whole number"],
  ["openai", { ...IMAGE, schema: SCHEMA }, "unsupported_step_key", "schema", "kind image"],
  ["openai", { model: "gpt-image-2.5-flare" }, "wrong_kind", "kind", "kind to image"],
  ["openai", { params: { temprature: "{{Heat}}" } }, "unknown_parameter", "params.temprature", '"temperature"'],
  ["openai", { params: { response_format: {} } }, "unknown_parameter", "params.response_format", "text.format"],
  ["openai", { params: { max_tokens: 900 } }, "unknown_parameter", "params.max_tokens", "max_output_tokens"],
  ["openai", { params: { stream: true } }, "bad_parameter", "params.stream", "in a batch"],
  ["openai", { params: { model: "gpt-6-sol" } }, "parameter_conflict", "params.model", "replace"],
  [
    "openai",
    { schema: SCHEMA, params: { text: { format: { type: "text" } } } },
    "parameter_conflict",
    "params.text.format.type",
    "replace",
  ],
  ["openai", { endpoint: "chat", params: { n: 2 } }, "bad_parameter", "params.n", "one text answer"],
  ["openai", { ...IMAGE, params: { size: "512x512" } }, "bad_parameter", "params.size", "655,360"],
  [
    "openai",
    { ...IMAGE, params: { background: "transparent", output_format: "jpeg" } },
    "bad_parameter",
    "params.output_format",
    "JPEG",
  ],
  ["azure", { kind: "image" }, "unsupported_kind", "kind", "Azure"],
  ["anthropic", { kind: "embedding" }, "unsupported_kind", "kind", "Anthropic"],
  ["anthropic", { endpoint: "chat" }, "unsupported_step_key", "endpoint", "Anthropic"],
  ["anthropic", { params: { temperature: 0 } }, "unknown_parameter", "params.temperature", "sampling"],
  [
    "anthropic",
    { params: { max_tokens: 2000, thinking: { budget_tokens: 2000 } } },
    "bad_parameter",
    "params.max_tokens",
    "thinking",
  ],
  ["gemini", { params: { temperature: 0 } }, "unknown_parameter", "params.temperature", "generationConfig.temperature"],
  [
    "gemini",
    { params: { generationConfig: { responseJsonSchema: {} } } },
    "unknown_parameter",
    "params.generationConfig.responseJsonSchema",
    "schema",
  ],
  ["sume", { system: "S" }, "unsupported_step_key", "system", "Sume"],
  ["sume", { format: undefined }, "missing_format", "format", "--format"],
  ["sume", { format: "acme/../clip" }, "bad_format", "format", "handle/slug"],
  ["sume", { prompt: undefined }, "empty_item", "", "one or more"],
])("%s with %j is one problem of the step: %s", (provider, step, code, field, words) => {
  const { problems } = compile(provider, stepOf(provider, step));
  const remedy = words.startsWith("--") ? `give_${words.slice(2)}` : undefined;
  expect(problems).toEqual([{ code, field: field || undefined, message: expect.stringContaining(words), remedy }]);
});

test.each<[ProviderName, Step]>([
  [
    "openai",
    { ...IMAGE, prompt: "{{A}}", images: "{{B}}", params: { size: "{{C}}", n: "{{D | number}}", quality: "" } },
  ],
  ["openai", { schema: SCHEMA, params: { text: "{{Text | parse_json}}" } }],
  ["openai", { schema: { type: "object", properties: "{{Fields | parse_json}}" } }],
  ["anthropic", { params: { max_tokens: "{{Cap | number}}" } }],
  ["gemini", { schema: SCHEMA, params: { generationConfig: { temperature: "{{Heat | number}}" } } }],
  ["sume", { prompt: undefined, params: { previous_run_id: "{{Run}}", generation_spend_cap_usd: "{{Cap | number}}" } }],
])("%s leaves the templates in %j to the rows", (provider, step) => {
  expect(compile(provider, stepOf(provider, step))).toMatchObject({ problems: [], warnings: [] });
});

test.each<[ProviderName, Step, Partial<StepValues>, string, string]>([
  ...PROVIDER_NAMES.map((name): [ProviderName, Step, Partial<StepValues>, string, string] => [
    name,
    {},
    { prompt: "\n" },
    "empty_prompt",
    "prompt",
  ]),
  ["openai", {}, { params: { temperature: "0.5" } }, "bad_parameter", "params.temperature"],
  ["openai", {}, { images: [{ kind: "asset", id: "a" }] }, "unsupported_image", "images"],
  ["openai", { endpoint: "chat" }, { images: [{ kind: "file", id: "a" }] }, "unsupported_image", "images"],
  ["openai", { ...IMAGE, images: "{{Photo}}" }, { images: [] }, "missing_image", "images"],
  [
    "openai",
    { ...IMAGE, images: "{{Photo}}" },
    { images: Array(17).fill(url("https://example.com/a")) },
    "too_many_images",
    "images",
  ],
  ["openai", IMAGE, { prompt: "🍵".repeat(32_001) }, "prompt_too_long", "prompt"],
])("a row's own fault names its field (%s, case %#)", (provider, step, values, code, field) => {
  expect(requestOf(provider, stepOf(provider, step), values).problems).toMatchObject([{ code, field }]);
});

test("params merge into the objects that a step makes", () => {
  const { json } = requestOf("openai", { ...STEPS.openai, schema: SCHEMA, params: { text: { verbosity: "low" } } });
  expect(json.text).toMatchObject({ verbosity: "low", format: { strict: true } });
  const generationConfig = { responseModalities: ["TEXT", "IMAGE"], imageConfig: { aspectRatio: "1:1" } };
  expect(requestOf("gemini", { ...STEPS.gemini, kind: "image", params: { generationConfig } })).toMatchObject({
    json: { generationConfig },
    problems: [],
  });
});

test("Anthropic's default cap leaves room for thinking", () => {
  const { measure } = requestOf("anthropic", {
    ...STEPS.anthropic,
    params: { thinking: { type: "enabled", budget_tokens: 8000 } },
  });
  expect(measure.maxOutputTokens).toBe(12_096);
});

test.each<[ProviderName, (cap: number) => JsonObject]>([
  ["openai", (cap) => ({ max_output_tokens: cap })],
  ["anthropic", (cap) => ({ max_tokens: cap })],
  ["gemini", (cap) => ({ generationConfig: { maxOutputTokens: cap } })],
])("%s measures a request's cap and images, and warns of a tiny cap", (provider, capped) => {
  const images = [
    url("https://example.com/a.png"),
    url(`data:image/png;base64,${"A".repeat(4000)}`),
    { kind: "file", id: "f" } as const,
  ];
  const { measure, warnings } = requestOf(provider, { ...STEPS[provider], params: capped(800) }, { images });
  expect(measure).toMatchObject({
    items: 1,
    attachments: 3,
    maxOutputTokens: 800,
    urls: ["https://example.com/a.png"],
  });
  expect([Math.floor((measure.inlineBytes ?? 0) / 100), warnings]).toEqual([40, []]);
  expect(codes(compile(provider, { ...STEPS[provider], params: capped(400) }).warnings)).toEqual(["small_output_cap"]);
});

test.each<[ProviderName, string, string, string[], string[]]>([
  ["openai", "gpt-4o-mini", "2026-06-01", [], []],
  ["openai", "gpt-4o-mini", "2027-01-13", [], ["model_ending"]],
  ["openai", "gpt-4o-2024-08-06", "2027-01-14", ["model_shut_down"], []],
  ["openai", "gpt-5-mini", "2027-01-02", ["model_shut_down"], []],
  ["openai", "gpt-image-2.6-flare", "2027-01-02", ["model_not_in_batch"], []],
  ["openai", "gpt-5.4-mini", "2030-01-01", [], []],
  ["azure", "gpt-5", "2027-01-02", [], []],
  ["anthropic", "claude-opus-4-5", "2027-01-02", [], ["model_ending"]],
])("%s's %s on %s gives %j and warns of %j", (provider, model, date, problems, warnings) => {
  const findings = listener();
  ADAPTERS[provider].checkLane({ ...requestOf(provider, STEPS[provider]).lane, model }, Date.parse(date), findings);
  expect([codes(findings.problems), codes(findings.warnings)]).toEqual([problems, warnings]);
});

test("Groq's base URL brings its own limits, prices, endpoint and fields", () => {
  const { lane, body } = requestOf("openai", {
    ...STEPS.openai,
    endpoint: "chat",
    params: { reasoning_format: "hidden" },
  });
  const groq = { ...lane, host: "https://api.groq.com/openai/v1" };
  const findings = listener();
  ADAPTERS.openai.inspect(body, groq, findings);
  ADAPTERS.openai.checkLane(groq, 0, findings);
  expect(findings.problems).toEqual([]);
  ADAPTERS.openai.inspect(body, lane, findings);
  ADAPTERS.openai.checkLane({ ...groq, endpoint: "/v1/responses" }, 0, findings);
  expect(codes(findings.problems)).toEqual(["unsupported_endpoint"]);
  expect(codes(findings.warnings)).toEqual(["unconfirmed_parameter"]);
  expect(ADAPTERS.openai.limits(groq)).toMatchObject({ maxBytes: 100_000_000, priceList: "groq" });
});

test("Azure's endpoint names one host, however much of the path is given", () => {
  for (const path of ["", "/", "/openai", "/openai/v1/"]) {
    expect(ADAPTERS.azure.host({ AZURE_OPENAI_ENDPOINT: `http://127.0.0.1:1${path}` })).toBe(
      "http://127.0.0.1:1/openai/v1",
    );
  }
});
