import { schemaReader, subschemas } from "../answers/subschemas.ts";
import { Conversation, type Part } from "../batches/conversation.ts";
import { hasSearchTool } from "../batches/extras.ts";
import { type PdfRules, REMOTE_PDF, readPdf } from "../batches/pdf.ts";
import { type Ask, askOrRejection, hashOfBody, type Row, rowOf, type Task } from "../batches/row.ts";
import { choiceAt, type Fields, integerAt, listAt, names, objectAt, stringAt } from "../http/fields.ts";
import { Rejection } from "../http/rejection.ts";

const REQUEST = names(
  "model contents systemInstruction generationConfig safetySettings tools toolConfig cachedContent serviceTier store",
);
const CONFIG = names(`candidateCount enableEnhancedCivicAnswers frequencyPenalty imageConfig logprobs maxOutputTokens
  mediaResolution presencePenalty responseFormat responseJsonSchema responseLogprobs responseMimeType responseModalities
  responseSchema seed speechConfig stopSequences temperature thinkingConfig topK topP`);
const PART = names(
  "text inlineData fileData thought thoughtSignature functionCall functionResponse mediaResolution videoMetadata",
);
const IMAGE_CONFIG = names("aspectRatio imageSize");
const SCHEMA =
  names(`anyOf default description enum example format items maxItems maxLength maxProperties maximum minItems
  minLength minProperties minimum nullable pattern properties propertyOrdering required title type`);
const SCHEMA_TYPES = ["STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL"];
const ASPECT_RATIOS = "1:1 21:9 2:3 3:2 3:4 4:3 4:5 5:4 9:16 16:9 1:4 4:1 1:8 8:1".split(" ");
const IMAGE_SIDES = { "512": 512, "1K": 1024, "2K": 2048, "4K": 4096, "8K": 8192 };
/** As Gemini 3 bills a page at its default resolution. */
const PDFS: PdfRules = { pageTokens: 560, maxPages: 1000, maxBytes: 50_000_000 };
const TOKENS_PER_IMAGE = 1120;
/** By side, where it is not the usual. */
const IMAGE_TOKENS: Record<number, number> = { 512: 747, 2048: 1680, 4096: 2520 };

/** Google's JSON takes each field in camel case or snake case. */
export function messageAt(value: unknown, param: string, known?: ReadonlySet<string>): Fields {
  const fields = Object.entries(objectAt(value, param));
  const camel = fields.map(([key, field]) => [key.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()), field]);
  return objectAt(Object.fromEntries(camel), param, known);
}

const readOpenApiSchema = schemaReader((root) => {
  for (const [schema, path] of subschemas(root)) {
    const param = ["responseSchema", ...path].join(".");
    const { type } = messageAt(schema, param, SCHEMA);
    if (!schema.anyOf) choiceAt(stringAt(type, `${param}.type`).toUpperCase(), `${param}.type`, SCHEMA_TYPES);
  }
});

/** The model is named by the call, after a file's lines have been read: `forModel` completes the row. */
export function readContentRequest(key: string, request: unknown, tracksPrompts: boolean): Row {
  return rowOf(
    key,
    askOrRejection("", () => askOf(messageAt(request, "request", REQUEST))),
    tracksPrompts ? request : undefined,
  );
}

export function forModel(row: Row, model: string): Row {
  return { ...row, task: { ...row.task, model }, bodyHash: row.bodyHash && hashOfBody([model, row.bodyHash]) };
}

function askOf(request: Fields): Ask {
  const conversation = new Conversation(PDFS);
  const add = (content: unknown, givenRole?: string): void => {
    const { role, parts } = objectAt(content, "contents");
    conversation.addParts(
      givenRole ?? choiceAt(role ?? "user", "role", ["user", "model"]),
      listAt(parts, "parts"),
      partText,
    );
  };
  if (request.systemInstruction) add(request.systemInstruction, "system");
  for (const content of listAt(request.contents, "contents")) add(content);
  const config = messageAt(request.generationConfig ?? {}, "generationConfig", CONFIG);
  const modalities = [config.responseModalities].flat().map((modality) => String(modality).toUpperCase());
  if (modalities.includes("IMAGE")) return conversation.ask(imageTask(config));
  const schemaJson = schemaOf(config);
  if (schemaJson && request.tools) throw new Rejection("invalid");
  const maxTokens = config.maxOutputTokens == null ? Infinity : integerAt(config.maxOutputTokens, "maxOutputTokens", 1);
  const asked = {
    searches: hasSearchTool(request.tools),
    recalls: Boolean(request.cachedContent),
    tier: request.serviceTier,
    cache: { finds: "automatic", leastTokens: 4096 } as const,
  };
  return conversation.ask({ kind: "text", model: "", maxTokens, schemaJson }, asked);
}

function partText(value: unknown): Part {
  const { text, inlineData, fileData } = messageAt(value, "parts", PART);
  if (inlineData)
    for (const field of ["mimeType", "data"])
      stringAt(messageAt(inlineData, "inlineData")[field], `inlineData.${field}`);
  if (fileData) stringAt(messageAt(fileData, "fileData").fileUri, "fileData.fileUri");
  const { mimeType, data } = messageAt(inlineData ?? fileData ?? {}, "parts");
  if (mimeType === "application/pdf") return inlineData ? readPdf(data as string, "inlineData.data") : REMOTE_PDF;
  return text === undefined ? undefined : stringAt(text, "parts.text");
}

function schemaOf({ responseSchema, responseJsonSchema, responseMimeType }: Fields): string | undefined {
  if (!responseSchema && !responseJsonSchema)
    return responseMimeType === "application/json" ? '{"type":"object"}' : undefined;
  choiceAt(responseMimeType, "responseMimeType", ["application/json"]);
  return responseSchema
    ? readOpenApiSchema(objectAt(responseSchema, "responseSchema"))
    : JSON.stringify(responseJsonSchema);
}

function imageTask(config: Fields): Task {
  const { aspectRatio = "1:1", imageSize = "1K" } = messageAt(config.imageConfig ?? {}, "imageConfig", IMAGE_CONFIG);
  const [across = 1, down = 1] = choiceAt(aspectRatio, "aspectRatio", ASPECT_RATIOS).split(":").map(Number);
  const exact = String(imageSize).match(/^([1-9]\d{2,3})x([1-9]\d{2,3})$/);
  const side = exact ? 0 : IMAGE_SIDES[choiceAt(imageSize, "imageSize", Object.keys(IMAGE_SIDES)) as "1K"];
  const sideOf = (stretch: number): number => Math.round((side * Math.sqrt(stretch)) / 16) * 16;
  const [width, height] = exact ? [Number(exact[1]), Number(exact[2])] : [sideOf(across / down), sideOf(down / across)];
  const pricing = { count: 1, tokensEach: IMAGE_TOKENS[side] ?? TOKENS_PER_IMAGE, inputImageTokens: 0, quality: "" };
  return { kind: "image", model: "", format: "png", width, height, ...pricing };
}
