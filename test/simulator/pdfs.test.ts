import { expect, test } from "vitest";
import { readMessageRequest } from "../../src/simulator/anthropic/read-message-request.ts";
import { readContentRequest } from "../../src/simulator/gemini/read-content-request.ts";
import { PDF_FIXTURES, pdfOf } from "../support/pdf.ts";
import { openAiOf, runBatch, simulate } from "./harness.ts";

const dataUrl = (pdf: Buffer) => `data:application/pdf;base64,${pdf.toString("base64")}`;

test("chat bills a PDF's pages, and refuses a URL, a file with no name, and what it cannot open", async () => {
  const { simulator } = await simulate();
  const files = [
    { filename: "a.pdf", file_data: dataUrl(PDF_FIXTURES["object-streams"]) },
    { file_url: "https://docs.example/a.pdf" },
    { filename: "a.pdf", file_data: "https://docs.example/a.pdf" },
    { file_data: dataUrl(pdfOf(1)) },
    { filename: "a.pdf", file_data: dataUrl(Buffer.from("<html>")) },
    { filename: "a.pdf", file_data: dataUrl(PDF_FIXTURES.password) },
  ];
  const bodies = files.map((file) => ({
    model: "gpt-6-luna",
    messages: [
      {
        role: "user",
        content: [
          { type: "file", file },
          { type: "text", text: "Size" },
        ],
      },
    ],
  }));
  const { output, errors } = await runBatch(openAiOf(simulator), bodies, "/v1/chat/completions");
  expect(output).toMatchObject([{ response: { body: { usage: { prompt_tokens: 7 * 3000 + 1 } } } }]);
  expect(errors).toHaveLength(5);
});

test.each([
  ["claude-haiku-4-5", 100],
  ["claude-haiku-5-5", 600],
  ["gemini-3.1-flash-lite", 1000],
])("%s takes %i pages and no more", (model, most) => {
  const kinds = [most, most + 1].map((pages) => {
    const [data, type] = [pdfOf(pages).toString("base64"), "application/pdf"];
    const content = [{ type: "document", source: { type: "base64", media_type: type, data } }];
    const row = model.startsWith("claude")
      ? readMessageRequest("a", { model, max_tokens: 99, messages: [{ role: "user", content }] }, "2026-10-21", false)
      : readContentRequest("a", { contents: [{ parts: [{ inlineData: { mimeType: type, data } }] }] }, false);
    return row.task.kind;
  });
  expect(kinds).toEqual(["text", "rejected"]);
});
