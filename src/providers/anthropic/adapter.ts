import type { Adapter, Environment, Limits } from "../adapter.ts";
import { baseUrl } from "../calls/credentials.ts";
import { MODEL_ENDS } from "../published.ts";
import { checkModel, type ModelLives } from "../requests/model-life.ts";
import { TEXT_AND_PICTURE_TOKENS } from "../requests/pdfs.ts";
import { compileStep } from "./compile.ts";
import { detailsOf } from "./details.ts";
import { inspectRequest } from "./inspect.ts";
import { interpretLine } from "./interpret.ts";

// From Anthropic's guide to batch processing, which does not say whether its 256 MB are MiB.
const LIMITS: Limits = {
  maxRows: 100_000,
  maxBytes: 256_000_000,
  // Two unanswered creates of one size could not be told apart until they ended.
  maxUnresolvedCreates: 1,
  queueCounts: "requests",
  yields: "text",
  priceList: "anthropic",
  modes: ["batch", "live"],
  // The least of any model. A shorter prefix than a model's own least is not cached, and not charged as if it were.
  cacheTokens: 512,
  tooLargeAdvice: "Send its images by URL or as file:ID.",
};

// From its guide to PDFs: a request holds 32 MB, base64 included, and 600 pages, or 100 under a window of 1M tokens.
const PDF = { pageTokens: TEXT_AND_PICTURE_TOKENS, maxBytes: (32_000_000 * 3) / 4 };
const LARGE_WINDOW: Limits = { ...LIMITS, pdf: { ...PDF, maxPages: 600 } };
const SMALL_WINDOW: Limits = { ...LIMITS, pdf: { ...PDF, maxPages: 100 } };
/** By the price list, the models up to 4.5. */
const HAS_SMALL_WINDOW = /^claude-(?:[23]|[a-z]+-4(?:-[0-5])?(?:-\d{8})?$)/;

const MODELS: ModelLives = { ends: MODEL_ENDS.anthropic, instead: () => "claude-opus-5-5" };

function host(environment: Environment): string {
  return baseUrl(environment, "ANTHROPIC_BASE_URL", "https://api.anthropic.com");
}

export const ANTHROPIC: Adapter = {
  title: "Anthropic",
  claims: (step) => step.model?.startsWith("claude-") ?? false,
  host,
  limits: (lane) => (HAS_SMALL_WINDOW.test(lane.model) ? SMALL_WINDOW : LARGE_WINDOW),
  checkLane: (lane, nowMs, findings) => checkModel(lane.model, MODELS, nowMs, findings),
  compile: compileStep,
  capParam: () => "max_tokens",
  inspect: (body, _lane, findings) => inspectRequest(body, findings),
  framing: () => ({
    open: '{"requests":[',
    before: (id) => `{"custom_id":"${id}","params":`,
    after: "}",
    separator: ",",
    close: "]}",
  }),
  mediaKeys: [],
  interpret: interpretLine,
  details: detailsOf,
  notes: ["Anthropic shows no progress within a batch until the batch ends."],
  connect: async (environment, wiring) =>
    (await import("./connect.ts")).connect(host(environment), environment, wiring),
};
