import type { Step } from "../../definition/job-schema.ts";
import type { JsonObject } from "../../json/json.ts";
import { PDF_TYPE } from "../../media/media-types.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Compiled, Image } from "../adapter.ts";
import { fieldsOf } from "../replies/fields.ts";
import { splitDataUrl } from "../requests/measure.ts";
import { withParams } from "../requests/params.ts";
import { rememberLast } from "../requests/remember-last.ts";
import {
  checkModelStep,
  promptOf,
  rehearsed,
  systemOf,
  TEXT_KEYS,
  unsupportedAsset,
  unsupportedImage,
} from "../requests/step-checks.ts";
import { turnMaker } from "../requests/turns.ts";
import { inspectRequest } from "./inspect.ts";
import { responseSchema } from "./response-schema.ts";

/** Both go to one route. They are kept apart because an answer without an image fails only the second. */
const TEXT = "generateContent";
export const IMAGE = "generateContent:image";

const IMAGE_CONFIG = { responseModalities: ["IMAGE"] };
const FILES = "https://generativelanguage.googleapis.com/v1beta/files/";

export function compileStep(step: Step, findings: Findings): Compiled | undefined {
  const kinds = { text: TEXT_KEYS, image: ["system", "images", "max_output_tokens"] } as const;
  const model = checkModelStep(step, "Gemini", kinds, findings)?.replace(/^models\//, "");
  if (model === undefined) return undefined;
  const makesImages = step.kind === "image";
  if (!makesImages && /-image($|-)/.test(model)) {
    findings.warning("wrong_kind", `${model} makes images. If you want them, set the step's kind to image.`, "kind");
  }
  const system = rememberLast((text: string) => ({ parts: [{ text }] }));
  const jsonConfig = rememberLast((schema: JsonObject, found) => ({
    responseMimeType: "application/json",
    responseSchema: responseSchema(schema, found),
  }));
  const examples = turnMaker((role, text) => ({ role: role === "user" ? role : "model", parts: [{ text }] }));
  const body: Compiled["body"] = (values, found) => {
    const parts = values.files?.map((file) => pdfPart(file, found)) ?? [];
    parts.push({ text: promptOf(values, found) });
    for (const image of values.images) parts.push(imagePart(image, found));
    const asksForImages = makesImages && !fieldsOf(values.params?.generationConfig).responseModalities;
    const own = {
      contents: [...examples(values, found), { role: "user", parts }],
      systemInstruction: system(systemOf(values), found),
      generationConfig: asksForImages ? IMAGE_CONFIG : jsonConfig(values.schema, found),
    };
    return withParams(own, values.params, found);
  };
  const endpoint = makesImages ? IMAGE : TEXT;
  return rehearsed(step, { model, endpoint, settings: {}, body }, (made) => inspectRequest(made, findings), findings);
}

function pdfPart(pdf: Image, findings: Findings): JsonObject {
  if (pdf.kind === "asset") return unsupportedAsset("Gemini", findings);
  const part = imagePart(pdf, findings);
  return part.fileData ? { fileData: { ...(part.fileData as JsonObject), mimeType: PDF_TYPE } } : part;
}

function imagePart(image: Image, findings: Findings): JsonObject {
  if (image.kind === "local") return { inlineData: { mimeType: image.file.mediaType, data: image.placeholder() } };
  if (image.kind !== "url") {
    return image.kind === "file"
      ? { fileData: { fileUri: FILES + image.id.replace(/^files\//, "") } }
      : unsupportedImage("asset:ID", "Gemini", findings);
  }
  const inline = splitDataUrl(image.url);
  if (inline) return { inlineData: { mimeType: inline.mediaType, data: inline.data } };
  const extension = /\.(png|jpe?g|webp|heic|heif)(?:$|[?#])/i.exec(image.url)?.[1]?.toLowerCase();
  return { fileData: { fileUri: image.url, mimeType: extension && `image/${extension.replace("jpg", "jpeg")}` } };
}
