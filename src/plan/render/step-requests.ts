import type { Cell } from "../../connectors/formats/table.ts";
import { imageSources } from "../../definition/image-sources.ts";
import type { Step } from "../../definition/job-schema.ts";
import { PROVIDER_NAMES, type ProviderName } from "../../definition/provider-names.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { Templates } from "../../definition/templates.ts";
import type { Json, JsonObject } from "../../json/json.ts";
import type { MediaFile } from "../../media/media-file.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Image, ReadyRequest } from "../../providers/adapter.ts";
import { ADAPTERS } from "../../providers/adapters.ts";
import { choiceRequests } from "./choice-requests.ts";
import { imageMark } from "./image-marks.ts";

/** How one step turns rows into requests. */
export interface StepRequests {
  provider: string;
  model: string;
  endpoint: string;
  settings: JsonObject;
  /** Throws a `TemplateError`, or a `RowmillError` for an image. `chosen` is the text of an unfinished answer, and asks for the next round. */
  request(cells: Cell[], findings: Findings, chosen?: string): ReadyRequest;
}

const NO_IMAGES: Image[] = [];
/** By a data URL's type, or by the end of a URL's path. Hosts that make a picture of a document are asked in the query. */
const NOT_AN_IMAGE =
  /^data:(?:application\/(?=pdf)|(?=audio|video|text))(\w+)|^https?:\/\/[^/]*\/[^?#]*\.(pdf|docx?|xlsx?|pptx?|csv|txt|zip|mp3|wav|m4a|aac|ogg|flac|mp4|mov|webm|m4v|mkv|avi|glb|usdz)(?:$|#|\?(?!.*=(?:png|jpe?g|webp)\b))/i;

export function providerOf(step: Step): ProviderName | undefined {
  return step.provider ?? PROVIDER_NAMES.find((name) => ADAPTERS[name].claims(step));
}

/** Returns nothing, after reporting why, when the step can make no request. */
export function stepRequests(
  step: Step,
  templates: Templates,
  readImage: (path: string) => MediaFile,
  findings: Findings,
): StepRequests | undefined {
  // Compiled first, so that unknown columns are listed whatever else is wrong.
  const system = step.system === undefined ? undefined : templates.text(step.system);
  const prompt = step.prompt === undefined ? undefined : templates.text(step.prompt);
  const images = step.images === undefined ? undefined : templates.value([step.images].flat(), { dropBlank: true });
  const schema = step.schema && templates.value(step.schema, { dropBlank: false });
  const input = step.input && templates.value(step.input, { dropBlank: false });
  const params = step.params && templates.value(step.params, { dropBlank: true });

  const provider = providerOf(step);
  if (!provider) {
    if (step.model === undefined) findings.problem("missing_model", advise("The step has no model.", "give_model"));
    else {
      const names = PROVIDER_NAMES.join(", ");
      findings.problem("unknown_provider", `"${step.model}" does not say whose model it is. Set provider: ${names}.`);
    }
    return undefined;
  }
  const compiled = ADAPTERS[provider].compile(step, findings);
  if (!compiled) return undefined;
  const choose = step.choose_from && choiceRequests(step, step.choose_from, compiled, findings);
  if (step.choose_from && !choose) return undefined;
  const { model, endpoint, settings } = compiled;
  return {
    provider,
    model,
    endpoint,
    settings,
    request(cells: Cell[], rowFindings: Findings, chosen?: string): ReadyRequest {
      const values = {
        system: system?.(cells),
        prompt: prompt?.(cells),
        images: images ? imagesOf(images(cells), readImage) : NO_IMAGES,
        schema: schema?.(cells) as JsonObject | undefined,
        input: input?.(cells) as JsonObject | undefined,
        params: params?.(cells) as JsonObject | undefined,
      };
      const round = choose?.(values, rowFindings, chosen);
      const body = round?.body ?? compiled.body(values, rowFindings);
      return { model, endpoint, body, schema: round?.schema ?? step.schema };
    },
  };
}

function imagesOf(rendered: Json | undefined, readImage: (path: string) => MediaFile): Image[] {
  return imageSources(rendered).map((text): Image => {
    if (/^(https?:\/\/|data:)/i.test(text)) return imageAt(text);
    if (text.startsWith("//")) return imageAt(`https:${text}`);
    if (/^file:[^/]/.test(text)) return { kind: "file", id: text.slice("file:".length) };
    if (text.startsWith("asset:")) return { kind: "asset", id: text.slice("asset:".length) };
    const file = readImage(text);
    return { kind: "local", file, placeholder: (prefix) => imageMark(file, prefix) };
  });
}

function imageAt(url: string): Image {
  const found = NOT_AN_IMAGE.exec(url);
  if (!found) return { kind: "url", url };
  const kind = (found[1] ?? found[2] ?? "").toUpperCase();
  const message = `${excerpt(url)} is not an image, but ${kind}. Take it out of the cell, or skip such rows with the step's when.`;
  throw new RowmillError("not_an_image", message);
}
