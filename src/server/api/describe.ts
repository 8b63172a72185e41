import { requireAllowedType } from "../../connectors/bubble/allowed-types.ts";
import { sourceName } from "../../connectors/sources/source-name.ts";
import { bubbleTypeOf, isBubble } from "../../definition/places.ts";
import { excerpt } from "../../definition/template-error.ts";
import { numberOf } from "../../definition/typed-text.ts";
import {
  type WrittenJob,
  type WrittenStep,
  writtenJobSchema,
  writtenStepSchema,
} from "../../definition/written-job.ts";
import { refuseBadUrl } from "../../http/public-http.ts";
import type { Caller, Input, Schedule } from "../../ledger/jobs/job-record.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Settings } from "../service.ts";
import type { Definition } from "./requests.ts";

const OUTPUT_NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._()-]{0,59}$/u;
/** The providers' fields that are always numbers. Any other is passed on as it came, since some take digits as text. */
const NUMERIC_PARAM = /^(?:temperature|top_?[pk]|n|seed|dimensions|output_compression)$|(?:tokens|penalty|_usd)$/i;

/** The job that a request describes, by the job file's keys or as one step written flat. */
export function jobOf(definition: Definition, { environment }: Settings): WrittenJob {
  const { steps, ...rest } = definition;
  const among = (shape: object): object =>
    Object.fromEntries(Object.entries(rest).filter(([key]) => Object.hasOwn(shape, key)));
  const flat: WrittenStep = among(writtenStepSchema.shape);
  const [flatKey] = Object.keys(flat);
  if (steps && flatKey) {
    throw new RowmillError("unknown_key", `A job with steps takes ${flatKey} inside a step, not beside them.`);
  }
  for (const { path } of definition.outputs ?? []) {
    if (isBubble(path)) requireAllowedType(bubbleTypeOf(path), environment);
    if (isBubble(path) || OUTPUT_NAME.test(path)) continue;
    const message = `An output's path is only its name here, such as feed.tsv, and ${excerpt(path)} is not one.`;
    throw new RowmillError("local_path_refused", message);
  }
  const named = Object.entries(steps && Object.keys(steps).length > 0 ? steps : { result: flat });
  const { input: _ofStep, budget_usd: _keptApart, ...own } = among(writtenJobSchema.shape) as Partial<WrittenJob>;
  return { ...own, steps: Object.fromEntries(named.map(([name, step]) => [name, withTypedParams(step)])) };
}

function withTypedParams(step: WrittenStep): WrittenStep {
  if (!step.params) return step;
  const params = Object.entries(step.params).flatMap(([key, value]) => {
    if (value === "") return [];
    return [[key, typeof value === "string" && NUMERIC_PARAM.test(key) ? (numberOf(value) ?? value) : value]];
  });
  return { ...step, params: Object.fromEntries(params) };
}

/** A caller's URL, whole. Bubble's file URLs start with `//`. Where its name leads is checked at each connection. */
export async function checkedUrl({ allowPrivateUrls }: Settings, field: string, given: string): Promise<string> {
  const url = given.trim().replace(/^\/\//, "https://");
  await refuseBadUrl(url, allowPrivateUrls).catch(({ code, message }: RowmillError) => {
    throw new RowmillError(code, `${field}: ${message}`);
  });
  return new URL(url).href;
}

/** An input that is yet to be read. */
export async function sourceInput(settings: Settings, given: string): Promise<Input> {
  if (isBubble(given.trim())) requireAllowedType(bubbleTypeOf(given.trim()), settings.environment);
  const url = isBubble(given.trim()) ? given.trim() : await checkedUrl(settings, "input_url", given);
  return { url, name: sourceName(url) };
}

export function scheduleOf({ schedule, timezone }: { schedule?: string; timezone?: string }): Schedule | undefined {
  return schedule ? { cron: schedule, timezone: timezone || "UTC" } : undefined;
}

export async function webhookOf(settings: Settings, url: string, token = ""): Promise<NonNullable<Caller["webhook"]>> {
  const bare = token.trim().replace(/^Bearer +/i, "");
  if (!/^[ -~]*$/.test(bare)) {
    throw new RowmillError("invalid_value", "webhook_token may hold only ASCII letters, digits and punctuation.");
  }
  return { url: await checkedUrl(settings, "webhook_url", url), token: bare };
}
