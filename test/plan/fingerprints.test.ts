import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { JsonText } from "../../src/json/json.ts";
import { stringifyJson } from "../../src/json/stringify-json.ts";
import { bytesOf } from "../../src/memory/digests.ts";
import { makePlan } from "../../src/plan/make-plan.ts";
import { packRows, unpackRows } from "../../src/plan/snapshot/row-pack.ts";
import { hostsOf } from "../../src/providers/provider-hosts.ts";
import { scratch } from "../support/scratch.ts";

const DOT = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const ROW = { Name: 'Tea "cup" 湯のみ 🍵\u2028', Body: "<p>Oak &amp; ash</p>", Cap: "2.50" };
const SCHEMA = {
  type: "object",
  properties: { title: { type: "string", maxLength: 150 }, tags: { type: "array", items: { type: "string" } } },
  required: ["title"],
};

async function fingerprints(step: object, rows: object[] = [ROW], job = {}, environment = {}) {
  const folder = scratch({ "dot.png": DOT });
  const order = {
    name: "job",
    job: { steps: { step }, ...job },
    rows,
    folder,
    hosts: hostsOf(environment),
    nowMs: 0,
    urls: false,
  };
  const { plan, problems } = await makePlan(order);
  expect(problems).toEqual([]);
  return rows.map((_, row) => bytesOf(plan.requests.fingerprints([row])).toString("hex"));
}

test("a fingerprint is 128 bits of the SHA-256 of the lane and the body with sorted keys, and its repeat", async () => {
  const content =
    '["openai","https://api.openai.com/v1","gpt-6-luna","/v1/responses"]\n{"input":"Hello","model":"gpt-6-luna"}';
  const digest = createHash("sha256").update(content).digest().subarray(0, 16);
  const second = Buffer.from(digest);
  second.writeInt32LE(digest.readInt32LE(12) ^ 1, 12);
  expect(await fingerprints({ model: "gpt-6-luna", prompt: "Hello" }, [ROW, ROW])).toEqual([
    digest.toString("hex"),
    second.toString("hex"),
  ]);
});

// A change to any of these makes users pay again for every row that they have run.
test("keeps the fingerprints of released requests", async () => {
  const text = {
    system: "Be brief.",
    prompt: "{{Name}} {{Body | strip_html | truncate: 8}}",
    schema: SCHEMA,
    images: ["dot.png"],
  };
  const steps = {
    responses: { model: "gpt-6-luna", ...text, params: { max_output_tokens: 800 } },
    chat: { model: "gpt-6-luna", endpoint: "chat", ...text },
    azure: { provider: "azure", model: "shop", ...text },
    image: { kind: "image", model: "gpt-image-2.5-flare", prompt: "{{Name}}", params: { size: "1024x1024" } },
    edit: {
      kind: "image",
      model: "gpt-image-2.5-flare",
      prompt: "{{Name}}",
      images: ["https://media.example/a.png", "file:f1"],
    },
    embedding: { kind: "embedding", model: "text-embedding-3-small", prompt: "{{Name}}" },
    anthropic: { model: "claude-haiku-5-5", ...text },
    gemini: { model: "gemini-3.1-flash-lite", ...text },
    geminiImage: { kind: "image", model: "gemini-3.1-flash-image", prompt: "{{Name}}" },
    sume: { format: "acme/clip", ...text, system: undefined, input: { cap: "{{Cap | number}}" } },
  };
  const vectors: Record<string, unknown> = {};
  for (const [name, step] of Object.entries(steps)) [vectors[name]] = await fingerprints(step);
  expect(vectors).toMatchInlineSnapshot(`
    {
      "anthropic": "a88722814a2da709e1b5ceb280b8c3dd",
      "azure": "659a5c5024d66e7bf907b1b86c2e8ed9",
      "chat": "6f8a0bccc3c02884f3a95f55c9c767a7",
      "edit": "75712a61addc163b293e090366f329f5",
      "embedding": "2ddd83f819af179330761123ac18fb78",
      "gemini": "3f350f85937c6b0f9a355d6e56568beb",
      "geminiImage": "10b019c7c00ab5126d9f64be87b45e49",
      "image": "3a84ea450f86907da396661a3ff785a2",
      "responses": "24c76db70e3e26efc90a819637ef5575",
      "sume": "e2e12afa672820d75b34d8a886abe1b4",
    }
  `);
});

test("does not depend on the key, the order of JSON keys, limits or prices, but does on the host", async () => {
  const step = { model: "gpt-6-luna", prompt: "{{Name}}", schema: SCHEMA, params: { top_p: 1, temperature: 1 } };
  const { title, tags } = SCHEMA.properties;
  const reordered = {
    ...step,
    schema: { ...SCHEMA, properties: { tags, title } },
    params: { temperature: 1, top_p: 1 },
    limits: { max_rows: 1 },
    price: { input: 1 },
  };
  const plain = await fingerprints(step);
  expect(await fingerprints(reordered, [ROW], { key: "Name" })).toEqual(plain);
  expect(await fingerprints(step, [ROW], {}, { OPENAI_BASE_URL: "https://api.openai.com/v1/" })).toEqual(plain);
  expect(await fingerprints(step, [ROW], {}, { OPENAI_BASE_URL: "http://127.0.0.1:9/v1" })).not.toEqual(plain);
});

test("a body is written as JSON writes it, and its sorted form is as long", () => {
  const body = fc.oneof(
    fc.jsonValue({ maxDepth: 3 }),
    fc.dictionary(fc.constantFrom("a", "b", "10", "9"), fc.constantFrom(1, "x", [1], undefined)),
  );
  fc.assert(
    fc.property(body, (value) => {
      expect(stringifyJson(value as never)).toBe(JSON.stringify(value));
      expect(stringifyJson(value as never, "sorted")).toHaveLength(JSON.stringify(value).length);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("stored rows come back as they were", () => {
  const text = fc.oneof(fc.string({ unit: "grapheme" }), fc.string(), fc.constant("crème"));
  const rows = fc.array(
    fc.array(
      fc.oneof(
        text,
        fc.constant(undefined),
        text.map((source) => new JsonText(source)),
      ),
    ),
  );
  fc.assert(
    fc.property(rows, (cells) => {
      const chunk = { rows: cells, numbers: cells.map((_, row) => row + 2) };
      expect(unpackRows(packRows(chunk))).toStrictEqual(chunk);
    }),
    { seed: 1 },
  );
});
