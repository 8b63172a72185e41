import { embeddingJson, embeddingOf } from "../answers/embedding-for.ts";
import { outputOf } from "../answers/output.ts";
import { HOUR_MS } from "../batches/batch.ts";
import type { Outcome, Row, Task } from "../batches/row.ts";
import { type Content, commaSeparated, wrap } from "../http/reply.ts";
import { pictureBase64 } from "../pictures/picture.ts";
import type { PictureLinks } from "../pictures/picture-links.ts";
import { quote } from "./ascii-json.ts";
import { completionWriter, responseWriter } from "./text-bodies.ts";

/** What the bodies of one batch, or of one live call, have in common. */
export interface Setting {
  endpoint: string;
  model: string;
  atMs: number;
  imageBytes: number | undefined;
  links: PictureLinks;
}

/** `id` is unique to the row. The result is all ASCII. */
type BodyWriter = (row: Row, outcome: Outcome, id: string) => Content;

export function bodyWriter(setting: Setting, isLive = false): BodyWriter {
  const seconds = Math.floor(setting.atMs / 1000);
  const model = quote(setting.model);
  switch (setting.endpoint) {
    case "/v1/responses":
      return responseWriter(model, seconds, isLive);
    case "/v1/chat/completions":
    case "/v1/completions":
      return completionWriter(model, seconds, setting.endpoint === "/v1/chat/completions", isLive);
    case "/v1/embeddings":
      return (row) => embeddingBody(row, model);
    case "/v1/moderations":
      return (_row, _outcome, id) =>
        `{"id": "modr-${id}", "model": ${model}, "results": [{"flagged": false, "categories": {"violence": false}, "category_scores": {"violence": 0.0001}}]}`;
    default:
      return (row, outcome, id) => imageBody(row, outcome, id, setting);
  }
}

function embeddingBody(row: Row, model: string): string {
  const { dimensions, base64, laterHashes = [] } = row.task as Extract<Task, { kind: "embedding" }>;
  const data = [row.promptHash, ...laterHashes].map((textHash, index) => {
    const embedding = base64
      ? `"${Buffer.from(embeddingOf(textHash, dimensions).buffer).toString("base64")}"`
      : embeddingJson(textHash, dimensions);
    return `{"object": "embedding", "index": ${index}, "embedding": ${embedding}}`;
  });
  return `{"object": "list", "data": [${data.join(", ")}], "model": ${model}, "usage": {"prompt_tokens": ${row.inputTokens}, "total_tokens": ${row.inputTokens}}}`;
}

function imageBody(row: Row, outcome: Outcome, id: string, { atMs, imageBytes, links }: Setting): Content {
  const task = row.task as Extract<Task, { kind: "image" }>;
  const { tokens } = outputOf(row, outcome);
  const pictures = Array.from({ length: outcome === "imageless" ? 0 : task.count }, (_, index) =>
    outcome === "image_as_url"
      ? `{"url": "${links.urlFor(`${id}-${index}`, row.promptHash + index, task, atMs + 2 * HOUR_MS)}"}`
      : wrap(
          '{"b64_json": "',
          pictureBase64(row.promptHash + index, task, outcome === "image_corrupt", imageBytes),
          '"}',
        ),
  );
  const inputDetails = `{"image_tokens": ${task.inputImageTokens}, "text_tokens": ${row.inputTokens - task.inputImageTokens}}`;
  return wrap(
    `{"created": ${Math.floor(atMs / 1000)}, "background": "opaque", "data": [`,
    commaSeparated(pictures),
    `], "output_format": "${task.format}", "quality": "${task.quality === "auto" ? "medium" : task.quality}", "size": "${task.width}x${task.height}", "usage": {"input_tokens": ${row.inputTokens}, "input_tokens_details": ${inputDetails}, "output_tokens": ${tokens}, "total_tokens": ${row.inputTokens + tokens}}}`,
  );
}
