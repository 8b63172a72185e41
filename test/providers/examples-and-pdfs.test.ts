import type { MessageParam } from "@anthropic-ai/sdk/resources/messages";
import type { Content } from "@google/genai";
import type { ChatCompletionMessageParam } from "openai/resources/chat/completions";
import type { ResponseInput } from "openai/resources/responses/responses";
import { expect, test } from "vitest";
import { JsonText } from "../../src/json/json.ts";
import { stringifyJson } from "../../src/json/stringify-json.ts";
import type { Image } from "../../src/providers/adapter.ts";
import { ADAPTERS } from "../../src/providers/adapters.ts";
import { countPages } from "../../src/providers/requests/pdfs.ts";
import { codes, listener, requestOf } from "./harness.ts";

const URL = "https://docs.example/sheet";
const LOCAL: Image = {
  kind: "local",
  file: { name: "abc.pdf", mediaType: "application/pdf", bytes: 9, pages: 1 },
  placeholder: (prefix = "") => new JsonText(`"${prefix}BASE64"`),
};
const FILES: Image[] = [LOCAL, { kind: "file", id: "f1" }, { kind: "url", url: URL }];
const INLINE = { filename: "abc.pdf", file_data: "data:application/pdf;base64,BASE64" };
const TURNS = [
  { role: "user", content: "stool" },
  { role: "assistant", content: "Oak stool" },
] as const;

function bodyOf(provider: "openai" | "anthropic" | "gemini", step: object, files: Image[]) {
  const values = { examples: [{ prompt: "stool", answer: "Oak stool" }], files };
  const { body } = requestOf(provider, { system: "Be brief", prompt: "mug", ...step }, values);
  return JSON.parse(stringifyJson(body));
}

test("Responses takes examples as earlier messages, and PDFs as input files", () => {
  expect(bodyOf("openai", { model: "gpt-6-luna" }, []).input).toEqual([...TURNS, { role: "user", content: "mug" }]);
  expect(bodyOf("openai", { model: "gpt-6-luna" }, FILES).input).toEqual([
    ...TURNS,
    {
      role: "user",
      content: [
        { type: "input_file", ...INLINE },
        { type: "input_file", file_id: "f1" },
        { type: "input_file", file_url: URL },
        { type: "input_text", text: "mug" },
      ],
    },
  ] satisfies ResponseInput);
});

test("chat takes examples after the system message, and PDFs as file parts", () => {
  expect(bodyOf("openai", { model: "gpt-6-luna", endpoint: "chat" }, FILES.slice(0, 2)).messages).toEqual([
    { role: "system", content: "Be brief" },
    ...TURNS,
    {
      role: "user",
      content: [
        { type: "file", file: INLINE },
        { type: "file", file: { file_id: "f1" } },
        { type: "text", text: "mug" },
      ],
    },
  ] satisfies ChatCompletionMessageParam[]);
});

test("Anthropic takes PDFs as documents", () => {
  expect(bodyOf("anthropic", { model: "claude-haiku-5-5" }, FILES).messages).toEqual([
    ...TURNS,
    {
      role: "user",
      content: [
        { type: "document", source: { type: "base64", media_type: "application/pdf", data: "BASE64" } },
        { type: "document", source: { type: "file", file_id: "f1" } },
        { type: "document", source: { type: "url", url: URL } },
        { type: "text", text: "mug" },
      ],
    },
  ] satisfies MessageParam[]);
});

test("Gemini takes an example's answer from the model, and is told that each file is a PDF", () => {
  const mimeType = "application/pdf";
  expect(bodyOf("gemini", { model: "gemini-3.1-flash-lite" }, FILES).contents).toEqual([
    { role: "user", parts: [{ text: "stool" }] },
    { role: "model", parts: [{ text: "Oak stool" }] },
    {
      role: "user",
      parts: [
        { inlineData: { mimeType, data: "BASE64" } },
        { fileData: { mimeType, fileUri: "https://generativelanguage.googleapis.com/v1beta/files/f1" } },
        { fileData: { mimeType, fileUri: URL } },
        { text: "mug" },
      ],
    },
  ] satisfies Content[]);
});

test("Groq takes no PDFs", () => {
  const lane = {
    provider: "openai",
    host: "https://api.groq.com/openai/v1",
    model: "m",
    endpoint: "/v1/chat/completions",
  };
  const findings = listener();
  countPages({ items: 1, attachments: 1 }, [LOCAL], ADAPTERS.openai.limits(lane).pdf, findings);
  expect(codes(findings.problems)).toEqual(["unsupported_step_key"]);
});
