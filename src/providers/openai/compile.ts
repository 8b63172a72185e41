import type { Step } from "../../definition/job-schema.ts";
import type { JsonObject } from "../../json/json.ts";
import { PDF_TYPE } from "../../media/media-types.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Compiled, Image, StepValues } from "../adapter.ts";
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
  unsupportedFile,
  unsupportedImage,
} from "../requests/step-checks.ts";
import { turnMaker } from "../requests/turns.ts";
import { type SchemaDialect, wireSchema } from "../requests/wire-schema.ts";
import { cacheMarker } from "./cache-mark.ts";
import { CHAT, EMBEDDINGS, IMAGE_EDITS, IMAGE_GENERATIONS, RESPONSES } from "./endpoints.ts";
import { GROQ, type Service } from "./hosts.ts";
import { inspectRequest } from "./inspect.ts";

export function compileStep(step: Step, service: Service, findings: Findings): Compiled | undefined {
  const { title, endpoints } = service.usualHost;
  const others = {
    ...(endpoints.includes(IMAGE_GENERATIONS) && { image: ["images" as const] }),
    ...(endpoints.includes(EMBEDDINGS) && { embedding: [] }),
  };
  const model = checkModelStep(step, title, { text: ["endpoint", ...TEXT_KEYS], ...others }, findings);
  if (model === undefined) return undefined;
  const endpoint = endpointOf(step, service);
  if (endpoint !== IMAGE_EDITS && endpoint !== IMAGE_GENERATIONS && /^(gpt-image|dall-e)/.test(model)) {
    findings.problem("wrong_kind", `${model} makes images. Set the step's kind to image.`, "kind");
  } else if (endpoint !== EMBEDDINGS && model.startsWith("text-embedding")) {
    findings.problem("wrong_kind", `${model} makes embeddings. Set the step's kind to embedding.`, "kind");
  }
  if (endpoint === CHAT && (step.params?.n ?? 1) !== 1) {
    findings.problem(
      "bad_parameter",
      "A row holds one text answer, so n must be 1. Add a step for each variant.",
      "params.n",
    );
  }
  const own = bodyMaker(model, endpoint, service.schemaDialect(model));
  const body: Compiled["body"] = (values, found) => withParams(own(values, found), values.params, found);
  // The base URL is not known here, so chat is held to the widest list of fields. Each row is held to its host's.
  const host = endpoint === CHAT && !service.usualHost.hasOwnParams ? GROQ : service.usualHost;
  return rehearsed(
    step,
    {
      model,
      endpoint,
      settings: {},
      body,
      withCacheMark: service.usualHost.cacheTokens ? cacheMarker(model, endpoint) : undefined,
    },
    (made) => inspectRequest(made, endpoint, host, findings),
    findings,
  );
}

export function endpointOf(step: Step, { usualHost }: Service): string {
  if (step.kind === "embedding") return EMBEDDINGS;
  if (step.kind === "image") return step.images === undefined ? IMAGE_GENERATIONS : IMAGE_EDITS;
  const usual = usualHost.endpoints.includes(RESPONSES) ? "responses" : "chat";
  return (step.endpoint ?? usual) === "chat" ? CHAT : RESPONSES;
}

function bodyMaker(model: string, endpoint: string, dialect: SchemaDialect): Compiled["body"] {
  const strict = (schema: JsonObject, findings: Findings): JsonObject => ({
    name: "answer",
    strict: true,
    schema: wireSchema(schema, dialect, findings),
  });
  const examples = turnMaker();
  if (endpoint === RESPONSES) {
    const text = rememberLast((schema: JsonObject, findings) => ({
      format: { type: "json_schema", ...strict(schema, findings) },
    }));
    return (values, findings) => ({
      model,
      instructions: systemOf(values),
      input: responsesInput(examples(values, findings), values, findings),
      text: text(values.schema, findings),
    });
  }
  if (endpoint === CHAT) {
    const format = rememberLast((schema: JsonObject, findings) => ({
      type: "json_schema",
      json_schema: strict(schema, findings),
    }));
    const system = rememberLast((content: string) => ({ role: "system", content }));
    return (values, findings) => {
      const first = system(systemOf(values), findings);
      const user = { role: "user", content: chatContent(values, findings) };
      const turns = examples(values, findings);
      return {
        model,
        messages: first ? [first, ...turns, user] : [...turns, user],
        response_format: format(values.schema, findings),
      };
    };
  }
  if (endpoint === EMBEDDINGS) return (values, findings) => ({ model, input: promptOf(values, findings) });
  return (values, findings) => ({
    model,
    prompt: promptOf(values, findings),
    images: endpoint === IMAGE_EDITS ? values.images.map((image) => imageSource(image, findings)) : undefined,
  });
}

function responsesInput(turns: JsonObject[], values: StepValues, findings: Findings): string | JsonObject[] {
  const text = promptOf(values, findings);
  if (!hasAttachments(values)) return turns.length === 0 ? text : [...turns, { role: "user", content: text }];
  const files = (values.files ?? []).map((file) => ({ type: "input_file", ...fileSource(file, findings) }));
  const images = values.images.map((image) => ({
    type: "input_image",
    ...imageSource(image, findings),
    detail: "auto",
  }));
  return [...turns, { role: "user", content: [...files, { type: "input_text", text }, ...images] }];
}

function chatContent(values: StepValues, findings: Findings): string | JsonObject[] {
  const text = promptOf(values, findings);
  if (!hasAttachments(values)) return text;
  const files = (values.files ?? []).map((file) => {
    const source = fileSource(file, findings);
    return source.file_url === undefined
      ? { type: "file", file: source }
      : unsupportedFile(
          "a URL",
          "The chat endpoint",
          "Give a local file or file:ID, or set the step's endpoint to responses.",
          findings,
        );
  });
  const images = values.images.map((image) =>
    image.kind === "file"
      ? unsupportedImage("file:ID", "The chat endpoint", findings)
      : { type: "image_url", image_url: { url: imageSource(image, findings).image_url } },
  );
  return [...files, { type: "text", text }, ...images];
}

/** Inline data needs a name. A local file's is made from its content, so that renaming the file makes no new request. */
function fileSource(pdf: Image, findings: Findings): JsonObject {
  if (pdf.kind === "local") return { filename: pdf.file.name, file_data: pdf.placeholder(`data:${PDF_TYPE};base64,`) };
  if (pdf.kind !== "url") return pdf.kind === "file" ? { file_id: pdf.id } : unsupportedAsset("OpenAI", findings);
  return pdf.url.startsWith("data:") ? { filename: "document.pdf", file_data: pdf.url } : { file_url: pdf.url };
}

function imageSource(image: Image, findings: Findings): JsonObject {
  if (image.kind === "url") return { image_url: image.url };
  if (image.kind === "local") return { image_url: image.placeholder(`data:${image.file.mediaType};base64,`) };
  return image.kind === "file" ? { file_id: image.id } : unsupportedImage("asset:ID", "OpenAI", findings);
}
