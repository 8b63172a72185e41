import type { Step } from "../../definition/job-schema.ts";
import { withCap } from "../../definition/output-cap.ts";
import { isJsonObject, type Json, type JsonObject } from "../../json/json.ts";
import { didYouMean } from "../../problems/did-you-mean.ts";
import type { Findings } from "../../problems/problem.ts";
import { advise, type Message } from "../../problems/remedies.ts";
import type { ReadyMade, ReadyRequest } from "../adapter.ts";
import { fieldsOf, textOf } from "../replies/fields.ts";
import { checkReadyStep, withStepParams } from "../requests/ready-params.ts";
import { CAP_PARAMS, CHAT, ENDPOINTS } from "./endpoints.ts";
import { strictFaults } from "./strict-faults.ts";

/** Batch input lines: `{custom_id, method, url, body}`. */
export const READY_LINES: ReadyMade = {
  recognises: (record, step) =>
    step.format === undefined &&
    isJsonObject(record) &&
    isJsonObject(record.body) &&
    ("custom_id" in record || "url" in record),
  settings(step, _envelope, findings) {
    checkReadyStep(step, ["model", "price", "max_output_tokens", "concurrency"], findings);
    return {};
  },
  request: readLine,
  resultLines: true,
};

function readLine(record: Json, step: Step, findings: Findings): ReadyRequest | undefined {
  const refuse = (message: Message): undefined => void findings.problem("bad_request_line", message);
  if (!isJsonObject(record) || !isJsonObject(record.body))
    return refuse("A line must be an object with custom_id, method, url and body.");
  const id = textOf(record.custom_id);
  const url = textOf(record.url) ?? "";
  // Azure's examples leave the version out.
  const endpoint = ENDPOINTS.has(url) ? url : `/v1${url}`;
  let body = withStepCap(withStepParams(record.body, step), step, endpoint);
  if (body.model === undefined) body = { ...body, model: step.model };
  const model = textOf(body.model);
  const faults = [
    id === undefined && "custom_id must be text that is not blank.",
    (record.method ?? "POST") !== "POST" && 'method must be "POST".',
    !ENDPOINTS.has(endpoint) &&
      `url must be an endpoint that runs in Batch, and is "${url}".${didYouMean(url, ENDPOINTS.keys())}`,
    model === undefined && advise("body.model is missing.", "give_model_for_lines"),
    model &&
      step.model &&
      model !== step.model &&
      `body.model is ${model} and the step's is ${step.model}. Leave one of them out.`,
  ].flatMap((fault) => fault || []);
  for (const fault of faults) refuse(fault);
  return faults.length > 0 || model === undefined
    ? undefined
    : { model, endpoint, body, id, schema: schemaOf(body, findings) };
}

/** A chat line that says `max_tokens` may be for a host that knows no other name, so it keeps that one. */
function withStepCap(body: JsonObject, { max_output_tokens: tokens }: Step, endpoint: string): JsonObject {
  const usual = CAP_PARAMS.get(endpoint);
  if (tokens === undefined || usual === undefined) return body;
  return withCap(body, endpoint === CHAT && body.max_tokens !== undefined ? "max_tokens" : usual, tokens);
}

/** Only a strict schema binds the answer. The line is the user's own, so its faults are listed and not mended. */
function schemaOf(body: JsonObject, findings: Findings): JsonObject | undefined {
  const format = fieldsOf(fieldsOf(body.response_format).json_schema ?? fieldsOf(body.text).format);
  if (format.strict !== true || !isJsonObject(format.schema)) return undefined;
  for (const fault of strictFaults(format.schema))
    findings.problem("unsupported_schema", `Strict mode refuses this schema: ${fault}.`);
  return format.schema;
}
