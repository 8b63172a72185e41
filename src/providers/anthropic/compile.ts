import type { Step } from "../../definition/job-schema.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Compiled, Image } from "../adapter.ts";
import { splitDataUrl } from "../requests/measure.ts";
import { withParams } from "../requests/params.ts";
import { rememberLast } from "../requests/remember-last.ts";
import {
  checkModelStep,
  hasAttachments,
  promptOf,
  rehearsed,
  systemOf,
  TEXT_KEYS,
  unsupportedAsset,
  unsupportedImage,
} from "../requests/step-checks.ts";
import { turnMaker } from "../requests/turns.ts";
import { type SchemaDialect, wireSchema } from "../requests/wire-schema.ts";
import { cacheMarker } from "./cache-mark.ts";
import { inspectRequest } from "./inspect.ts";

const MESSAGES = "/v1/messages";
/** For the answer. A thinking budget comes on top. */
const DEFAULT_MAX_TOKENS = 4096;

// From the SDK's own transform of schemas.
const FORMATS: Json[] = ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
const DIALECT: SchemaDialect = {
  title: "Anthropic",
  accepts: (keyword, value) =>
    keyword === "enum" ||
    (keyword === "format" && FORMATS.includes(value)) ||
    (keyword === "minItems" && (value === 0 || value === 1)),
  requiresAll: false,
  allowsRecursion: false,
  // From "Schema complexity limits" in its guide to structured outputs.
  maxOptionalFields: 24,
  maxUnionFields: 16,
};

export function compileStep(step: Step, findings: Findings): Compiled | undefined {
  const model = checkModelStep(step, "Anthropic", { text: TEXT_KEYS }, findings);
  if (model === undefined) return undefined;
  const outputConfig = rememberLast((schema: JsonObject, found) => ({
    format: { type: "json_schema", schema: wireSchema(schema, DIALECT, found) },
  }));
  const examples = turnMaker();
  const body: Compiled["body"] = (values, found) => {
    const { images, files = [], params } = values;
    const text = promptOf(values, found);
    // Claude does best with documents and images before the question.
    const content = hasAttachments(values)
      ? [
          ...files.map((file) => block("document", file, found)),
          ...images.map((image) => block("image", image, found)),
          { type: "text", text },
        ]
      : text;
    const own = {
      model,
      max_tokens: params?.max_tokens === undefined ? defaultMaxTokens(params?.thinking) : undefined,
      system: systemOf(values),
      messages: [...examples(values, found), { role: "user", content }],
      output_config: outputConfig(values.schema, found),
    };
    return withParams(own, params, found);
  };
  return rehearsed(
    step,
    { model, endpoint: MESSAGES, settings: {}, body, withCacheMark: cacheMarker() },
    (made) => inspectRequest(made, findings),
    findings,
  );
}

function defaultMaxTokens(thinking: Json | undefined): number {
  return (
    DEFAULT_MAX_TOKENS +
    (isJsonObject(thinking) && typeof thinking.budget_tokens === "number" ? thinking.budget_tokens : 0)
  );
}

function block(type: "image" | "document", given: Image, findings: Findings): JsonObject {
  if (given.kind === "local") {
    return { type, source: { type: "base64", media_type: given.file.mediaType, data: given.placeholder() } };
  }
  if (given.kind === "file") return { type, source: { type: "file", file_id: given.id } };
  if (given.kind !== "url") {
    return type === "image"
      ? unsupportedImage("asset:ID", "Anthropic", findings)
      : unsupportedAsset("Anthropic", findings);
  }
  const inline = splitDataUrl(given.url);
  return {
    type,
    source: inline
      ? { type: "base64", media_type: inline.mediaType, data: inline.data }
      : { type: "url", url: given.url },
  };
}
