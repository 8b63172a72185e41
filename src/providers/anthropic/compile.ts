import type { Step } from "../../definition/job-schema.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Compiled, Image } from "../adapter.ts";
import { splitDataUrl } from "../requests/measure.ts";
import { withParams } from "../requests/params.ts";
import { rememberLast } from "../requests/remember-last.ts";
import { checkModelStep, promptOf, rehearsed, systemOf, unsupportedImage } from "../requests/step-checks.ts";
import { type SchemaDialect, wireSchema } from "../requests/wire-schema.ts";
import { withCachedPrefix } from "./cached-prefix.ts";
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
  const model = checkModelStep(step, "Anthropic", { text: ["system", "images", "schema"] }, findings);
  if (model === undefined) return undefined;
  const outputConfig = rememberLast((schema: JsonObject, found) => ({
    format: { type: "json_schema", schema: wireSchema(schema, DIALECT, found) },
  }));
  const body: Compiled["body"] = (values, found) => {
    const { images, params } = values;
    const text = promptOf(values, found);
    // Claude does best with the images before the question.
    const content =
      images.length === 0 ? text : [...images.map((image) => imageBlock(image, found)), { type: "text", text }];
    const own = {
      model,
      max_tokens: params?.max_tokens === undefined ? defaultMaxTokens(params?.thinking) : undefined,
      system: systemOf(values),
      messages: [{ role: "user", content }],
      output_config: outputConfig(values.schema, found),
    };
    return withParams(own, params, found);
  };
  return rehearsed(
    step,
    { model, endpoint: MESSAGES, settings: {}, body, withCachedPrefix },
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

function imageBlock(image: Image, findings: Findings): JsonObject {
  if (image.kind === "local") {
    return { type: "image", source: { type: "base64", media_type: image.file.mediaType, data: image.placeholder() } };
  }
  if (image.kind !== "url") {
    return image.kind === "file"
      ? { type: "image", source: { type: "file", file_id: image.id } }
      : unsupportedImage("asset:ID", "Anthropic", findings);
  }
  const inline = splitDataUrl(image.url);
  return {
    type: "image",
    source: inline
      ? { type: "base64", media_type: inline.mediaType, data: inline.data }
      : { type: "url", url: image.url },
  };
}
