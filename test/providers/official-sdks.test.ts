import { buffer } from "node:stream/consumers";
import Anthropic from "@anthropic-ai/sdk";
import { jsonSchemaOutputFormat } from "@anthropic-ai/sdk/helpers/json-schema";
import { GoogleGenAI } from "@google/genai";
import OpenAI, { AzureOpenAI, toFile } from "openai";
import { toStrictJsonSchema } from "openai/lib/transform";
import { expect, test } from "vitest";
import type { Step } from "../../src/definition/job-schema.ts";
import type { ProviderName } from "../../src/definition/provider-names.ts";
import type { StepValues } from "../../src/providers/adapter.ts";
import { requestId } from "../../src/providers/request-id.ts";
import { scratch } from "../support/scratch.ts";
import {
  batchOfRows,
  collect,
  connect,
  environmentAt,
  KEY,
  LOCAL_IMAGE,
  noneKnown,
  PNG,
  prepare,
  type Received,
  recordingServer,
  requestOf,
  STEPS,
} from "./harness.ts";

const MEANINGFUL_HEADER =
  /^(authorization|api-key|x-api-key|x-goog-api-key|x-goog-upload-.*|anthropic-.*|openai-.*|idempotency-key)$/;

/** What a server acts on: not a client's name, a boundary or the order of keys. */
async function meaningOf({ method, url, headers, body }: Received) {
  const type = headers["content-type"] ?? "";
  let content: unknown = body.toString() || {};
  if (type.startsWith("multipart/")) {
    const form = await new Response(body, { headers: { "content-type": type } }).formData();
    const entries = [...form].map(async ([name, value]) => [
      name,
      typeof value === "string" ? value : [value.name, await value.text()],
    ]);
    content = Object.fromEntries(await Promise.all(entries));
  } else if (body.length > 0 && !headers["x-goog-upload-offset"]) content = JSON.parse(body.toString());
  const meaningful = Object.entries(headers).filter(([name]) => MEANINGFUL_HEADER.test(name));
  return { method, url, content, headers: Object.fromEntries(meaningful) };
}

/** Makes each of our calls, against a server whose one reply has every field that either side reads. */
async function ourCalls(provider: ProviderName, step: Step, values: Partial<StepValues>, extraEnvironment = {}) {
  const server = await recordingServer(({ url }, response) => {
    if (/content$|results$|alt=media/.test(url)) return response.end("{}\n");
    const status = url.includes("session") ? "final" : "active";
    response.setHeader("x-goog-upload-url", `${server.url}/session`).setHeader("x-goog-upload-status", status);
    return {
      ...{ id: "id1", status: "completed", output_file_id: "id1", data: [], has_more: false },
      ...{ processing_status: "ended", results_url: `${server.url}/v1/messages/batches/id1/results` },
      ...{ name: "batches/id1", file: { name: "files/id1" }, operations: [] },
      metadata: { state: "BATCH_STATE_SUCCEEDED", output: { responsesFile: "files/id1" } },
    };
  });
  const environment = { ...environmentAt(server.url), ...extraEnvironment };
  const connection = await connect(provider, environment);
  const batch = batchOfRows(provider, step, [values], environment);
  const { sent, create } = await prepare(connection, batch);
  const id = await create();
  await connection.recover(sent, noneKnown);
  await collect(connection, sent, id);
  await connection.cancel(sent, id);
  await connection.cleanup?.(sent);
  await connection.live?.(batch.call);
  const take = () => Promise.all(server.received.splice(0).map(meaningOf));
  return { url: server.url, batch, ours: await take(), theirs: take };
}

const SCHEMA = {
  type: "object",
  properties: { tags: { type: "array", items: { type: "string" } }, title: { type: "string" } },
  required: ["tags", "title"],
} as const;
const schema = JSON.parse(JSON.stringify(SCHEMA));
const BASE64 = PNG.toString("base64");

test.each(["openai", "azure"] as const)("our calls to %s are the openai package's", async (provider) => {
  const isAzure = provider === "azure";
  const step = { ...STEPS[provider], system: "Be brief", schema };
  const scope = { OPENAI_ORG_ID: "org-1", OPENAI_PROJECT_ID: "proj_1" };
  const { url, batch, ours, theirs } = await ourCalls(provider, step, { images: [LOCAL_IMAGE] }, scope);
  const client = isAzure
    ? new AzureOpenAI({ apiKey: KEY, baseURL: `${url}/openai/v1`, apiVersion: "v1" })
    : new OpenAI({ apiKey: KEY, baseURL: `${url}/v1`, organization: "org-1", project: "proj_1" });
  const expiry = isAzure ? ({ anchor: "created_at", seconds: 2_592_000 } as const) : undefined;
  const body: OpenAI.Responses.ResponseCreateParamsNonStreaming = {
    model: step.model,
    instructions: "Be brief",
    input: [
      {
        role: "user",
        content: [
          { type: "input_text", text: "Hello" },
          { type: "input_image", image_url: `data:image/png;base64,${BASE64}`, detail: "auto" },
        ],
      },
    ],
    text: { format: { type: "json_schema", name: "answer", strict: true, schema: { ...toStrictJsonSchema(schema) } } },
  };
  const lines = await buffer(batch.framed());
  expect(JSON.parse(String(lines))).toEqual({
    custom_id: requestId(batch.token, 0),
    method: "POST",
    url: "/v1/responses",
    body,
  });

  await client.files.create({
    purpose: "batch",
    file: await toFile(lines, `rowmill-${batch.token}.jsonl`),
    expires_after: expiry,
  });
  await client.batches.create({
    input_file_id: "id1",
    endpoint: isAzure ? ("/chat/completions" as "/v1/chat/completions") : "/v1/responses",
    completion_window: "24h",
    metadata: { rowmill_token: batch.token },
    output_expires_after: expiry,
  });
  await client.batches.list({ limit: 100 });
  await client.batches.retrieve("id1");
  await client.files.retrieve("id1");
  await client.files.content("id1");
  await client.batches.cancel("id1");
  await client.files.delete("id1");
  await client.responses.create(body);
  // Azure's v1 routes need no version, though the package's Azure client always adds one.
  expect(ours).toEqual(
    (await theirs()).map((call) => ({ ...call, url: call.url.replace(/[?&]api-version=v1$|api-version=v1&/, "") })),
  );
});

test("our strict form of a schema with optional fields is one that the openai package leaves as it is", () => {
  const optional = {
    type: "object",
    properties: {
      size: { enum: ["S", "M"] },
      maker: schema,
      price: { oneOf: [{ type: "number" }, { type: "string" }] },
    },
  };
  const strict = requestOf("openai", { ...STEPS.openai, schema: optional }).json.text.format.schema;
  const theirs = toStrictJsonSchema(strict);
  expect({ ...theirs, required: theirs.required?.toSorted(), properties: undefined }).toEqual({
    ...strict,
    properties: undefined,
  });
  expect(theirs.properties).toMatchObject({ size: strict.properties.size, price: strict.properties.price });
});

test("our calls to Anthropic are its SDK's", async () => {
  const step = { ...STEPS.anthropic, system: "Be brief", schema };
  const { url, batch, ours, theirs } = await ourCalls("anthropic", step, { images: [LOCAL_IMAGE] });
  const { messages } = new Anthropic({ apiKey: KEY, baseURL: url });
  const params: Anthropic.MessageCreateParamsNonStreaming = {
    model: step.model,
    max_tokens: 4096,
    system: "Be brief",
    messages: [
      {
        role: "user",
        content: [
          { type: "image", source: { type: "base64", media_type: "image/png", data: BASE64 } },
          { type: "text", text: "Hello" },
        ],
      },
    ],
    output_config: { format: jsonSchemaOutputFormat(SCHEMA) },
  };
  await messages.batches.create({ requests: [{ custom_id: requestId(batch.token, 0), params }] });
  await messages.batches.list({ limit: 100 });
  await messages.batches.results("id1");
  await messages.batches.cancel("id1");
  await messages.create(params);
  expect(ours).toEqual(await theirs());
});

test("our calls to Gemini are its SDK's", async () => {
  const step = { ...STEPS.gemini, system: "Be brief", schema, params: { generationConfig: { temperature: 0.5 } } };
  const { url, batch, ours, theirs } = await ourCalls("gemini", step, { images: [LOCAL_IMAGE] });
  const { files, batches, models } = new GoogleGenAI({
    apiKey: KEY,
    vertexai: false,
    httpOptions: { baseUrl: url, apiVersion: "v1beta" },
  });
  const displayName = `rowmill-${batch.token}`;
  const lines = await buffer(batch.framed());
  await files.upload({ file: new Blob([lines]), config: { displayName, mimeType: "application/jsonl" } });
  await batches.create({ model: step.model, src: "files/id1", config: { displayName } });
  await batches.list({ config: { pageSize: 100 } });
  await batches.get({ name: "batches/id1" });
  await files.download({ file: "files/id1", downloadPath: `${scratch()}/results` });
  await batches.cancel({ name: "batches/id1" });
  await files.delete({ name: "files/id1" });
  await models.generateContent({
    model: step.model,
    contents: [{ role: "user", parts: [{ text: "Hello" }, { inlineData: { mimeType: "image/png", data: BASE64 } }] }],
    config: {
      systemInstruction: { parts: [{ text: "Be brief" }] },
      temperature: 0.5,
      responseMimeType: "application/json",
      responseSchema: { ...schema, propertyOrdering: ["tags", "title"] },
    },
  });
  const calls = await theirs();
  // Google's guide downloads from under /download, and the SDK does not.
  expect(ours.map((call) => ({ ...call, url: call.url.replace(/^\/download/, "") }))).toEqual(calls);
  expect(JSON.parse(String(lines))).toEqual({ key: requestId(batch.token, 0), request: calls.at(-1)?.content });
});
