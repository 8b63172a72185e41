import type { Cell } from "../../connectors/formats/table.ts";
import { fileSources, imageSources } from "../../definition/image-sources.ts";
import type { Step } from "../../definition/job-schema.ts";
import { paramsWithCap } from "../../definition/output-cap.ts";
import { pictureAddressDoubt } from "../../definition/prompt-doubts.ts";
import { PROVIDER_NAMES } from "../../definition/provider-names.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { Templates } from "../../definition/templates.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import type { LocalKind } from "../../media/local-image.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Image, ReadyRequest } from "../../providers/adapter.ts";
import { adapterFor } from "../../providers/adapter-for.ts";
import { ADAPTERS } from "../../providers/adapters.ts";
import { holdsTemplate } from "../../providers/requests/from-row.ts";
import { choiceRequests } from "./choice-requests.ts";
import { type Complaint, withComplaint } from "./complaints.ts";
import { exampleTurns } from "./example-turns.ts";
import { imageMark } from "./image-marks.ts";
import { madeUpTexts, type StepCaching, sharedPrefixOf, startsWith } from "./shared-prefix.ts";

/** How one step turns rows into requests. */
export interface StepRequests {
  provider: string;
  model: string;
  endpoint: string;
  settings: JsonObject;
  caching: StepCaching;
  /** Throws a `TemplateError`, or a `RowmillError` for an image or a PDF. */
  request(cells: Cell[], findings: Findings, sequel?: Sequel): ReadyRequest;
}

/** What a request follows: an unfinished answer to a choice, by its text, or a failed answer. */
export type Sequel = { chosen: string } | Complaint;

const NO_IMAGES: Image[] = [];
/** By a data URL's type, or by the end of a URL's path. Hosts that make a picture of a document are asked in the query. */
const NOT_AN_IMAGE =
  /^data:(?:application\/(?=pdf)|(?=audio|video|text))(\w+)|^https?:\/\/[^/]*\/[^?#]*\.(pdf|docx?|xlsx?|pptx?|csv|txt|zip|mp3|wav|m4a|aac|ogg|flac|mp4|mov|webm|m4v|mkv|avi|glb|usdz)(?:$|#|\?(?!.*=(?:png|jpe?g|webp)\b))/i;
const NOT_A_PDF =
  /^data:(?!application\/pdf;base64,)(\w*)|^https?:\/\/[^/]*\/[^?#]*\.(png|jpe?g|webp|gif|docx?|xlsx?|pptx?|csv|txt|zip|mp3|wav|mp4|mov)(?:$|#|\?(?!.*=pdf\b))/i;

export function providerOf(step: Step): string | undefined {
  return step.provider ?? PROVIDER_NAMES.find((name) => ADAPTERS[name].claims(step));
}

/** What a step's `params` come to, with its `max_output_tokens` under the provider's name. */
function paramsOf(step: Step): JsonObject | undefined {
  const provider = providerOf(step);
  return paramsWithCap(step, provider ? adapterFor(provider).capParam?.(step) : undefined);
}

/** Returns nothing, after reporting why, when the step can make no request. */
export function stepRequests(
  step: Step,
  templates: Templates,
  readImage: (path: string, kind: LocalKind) => MediaFile,
  findings: Findings,
): StepRequests | undefined {
  // Compiled first, so that unknown columns are listed whatever else is wrong.
  const system = step.system === undefined ? undefined : templates.text(step.system);
  const prompt = step.prompt === undefined ? undefined : templates.text(step.prompt);
  const images = step.images === undefined ? undefined : templates.value([step.images].flat(), { dropBlank: true });
  const files = step.files === undefined ? undefined : templates.value([step.files].flat(), { dropBlank: true });
  const examples = exampleTurns(step, templates, findings);
  const schema = step.schema && templates.value(step.schema, { dropBlank: false });
  const input = step.input && templates.value(step.input, { dropBlank: false });
  const capped = paramsOf(step);
  const params = capped && templates.value(capped, { dropBlank: true });

  const provider = providerOf(step);
  if (!provider) {
    if (step.model === undefined) findings.problem("missing_model", advise("The step has no model.", "give_model"));
    else {
      const names = PROVIDER_NAMES.join(", ");
      findings.problem(
        "unknown_provider",
        `"${step.model}" does not say whose model it is. Set provider: ${names}, or the name of another server, such as ollama.`,
      );
    }
    return undefined;
  }
  const compiled = adapterFor(provider).compile({ ...step, params: capped }, findings);
  if (!compiled) return undefined;
  const { model, endpoint, settings } = compiled;
  const limits = adapterFor(provider).limits({ provider, host: "", model, endpoint });
  // A schema comes before the text in what is cached.
  const cacheTokens = (step.cache !== false && !holdsTemplate(step.schema) && limits.cacheTokens) || Infinity;
  const choose = step.choose_from && choiceRequests(step, step.choose_from, compiled, cacheTokens, findings);
  if (step.choose_from && !choose) return undefined;
  const unheard = { problem: () => {}, warning: () => {} };
  const madeUp =
    choose || cacheTokens === Infinity
      ? []
      : madeUpTexts(templates.width, (cells) => ({
          system: system?.(cells),
          examples: examples?.(cells, unheard),
          prompt: prompt?.(cells),
        }));
  const { prefix, ...caching } = sharedPrefixOf(madeUp, cacheTokens, !images && !files);
  const withCacheMark = step.cache === false ? undefined : compiled.withCacheMark;
  return {
    provider,
    model,
    endpoint,
    settings,
    caching,
    request(cells: Cell[], rowFindings: Findings, sequel?: Sequel): ReadyRequest {
      const own = {
        system: system?.(cells),
        examples: examples?.(cells, rowFindings),
        prompt: prompt?.(cells),
        images: images ? imagesOf(images(cells), readImage) : NO_IMAGES,
        files: files && imagesOf(files(cells), readImage, "pdf"),
        schema: schema?.(cells) as JsonObject | undefined,
        input: input?.(cells) as JsonObject | undefined,
        params: params?.(cells) as JsonObject | undefined,
      };
      const values = sequel && "complaint" in sequel ? withComplaint(own, sequel) : own;
      const round = choose?.(values, rowFindings, sequel && "chosen" in sequel ? sequel.chosen : undefined);
      const doubt = step.kind === "image" && !images ? pictureAddressDoubt(values.prompt ?? "") : undefined;
      if (doubt) rowFindings.warning(doubt.code, doubt.message);
      const body = round?.body ?? compiled.body(values, rowFindings);
      const shared = round ? round.prefix : prefix && startsWith(values, prefix) ? prefix : undefined;
      const sent = withCacheMark?.(body, round?.values ?? values, shared);
      return { model, endpoint, body, sent, schema: round?.schema ?? step.schema, files: values.files };
    },
  };
}

function imagesOf(
  rendered: Json | undefined,
  readImage: (path: string, kind: LocalKind) => MediaFile,
  kind: LocalKind = "image",
): Image[] {
  const [sources, at] = kind === "pdf" ? [fileSources(rendered), pdfAt] : [imageSources(rendered), imageAt];
  return sources.map((text): Image => {
    if (/^(https?:\/\/|data:)/i.test(text)) return at(text);
    if (text.startsWith("//")) return at(`https:${text}`);
    if (/^file:[^/]/.test(text)) return { kind: "file", id: text.slice("file:".length) };
    if (text.startsWith("asset:")) return { kind: "asset", id: text.slice("asset:".length) };
    const file = readImage(text, kind);
    return { kind: "local", file, placeholder: (prefix) => imageMark(file, prefix) };
  });
}

function imageAt(url: string): Image {
  const found = NOT_AN_IMAGE.exec(url);
  if (!found) return { kind: "url", url };
  const kind = (found[1] ?? found[2] ?? "").toUpperCase();
  const remedy = kind === "PDF" ? "Name it under the step's files" : "Take it out of the cell";
  const message = `${excerpt(url)} is not an image, but ${kind}. ${remedy}, or skip such rows with the step's when.`;
  throw new RowmillError("not_an_image", message);
}

function pdfAt(url: string): Image {
  const found = NOT_A_PDF.exec(url);
  if (!found) return { kind: "url", url };
  const isImage = /^(image|png|jpe?g|webp|gif)$/i.test(found[1] ?? found[2] ?? "");
  const remedy = isImage ? "Name it under the step's images" : "Export it as one";
  throw new RowmillError(
    "not_a_pdf",
    `${excerpt(url)} is not a PDF. ${remedy}, or skip such rows with the step's when.`,
  );
}
