import type { Adapter, Environment } from "../adapter.ts";
import { baseUrl } from "../calls/credentials.ts";
import { MODEL_ENDS } from "../published.ts";
import { checkModel, type ModelLives } from "../requests/model-life.ts";
import { compileStep, IMAGE } from "./compile.ts";
import { detailsOf } from "./details.ts";
import { inspectRequest } from "./inspect.ts";
import { interpretLine } from "./interpret.ts";

const MODELS: ModelLives = { ends: MODEL_ENDS.gemini, instead: () => "gemini-3.8-flash" };

function host(environment: Environment): string {
  return baseUrl(environment, "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com");
}

export const GEMINI: Adapter = {
  title: "Gemini",
  claims: (step) => /^(models\/)?gemini-/.test(step.model ?? ""),
  host,
  // From Google's guide to the Batch API, which allows 2 GB and any number of rows in a job.
  limits: (lane) => ({
    // A job that is not done in 48 hours expires with no results, so jobs are kept small.
    maxRows: 20_000,
    // A hundred open jobs of this size fill the 20 GB that a project's files may take.
    maxBytes: 200_000_000,
    maxOpenBatches: 100,
    queueCounts: "tokens",
    yields: lane.endpoint === IMAGE ? "image" : "text",
    priceList: "google",
    modes: lane.endpoint === IMAGE ? ["batch", "live"] : ["batch", "flex", "live"],
    mayLoseOnCancel: true,
    // It caches unasked.
    cacheTokens: /^gemini-2\./.test(lane.model) ? 2048 : 4096,
    tooLargeAdvice: "Send its images by URL or as file:ID.",
    // From its guides to documents and to media resolution.
    pdf: { pageTokens: /^gemini-[12]\./.test(lane.model) ? 258 : 560, maxPages: 1000, maxBytes: 50_000_000 },
  }),
  checkLane: (lane, nowMs, findings) => checkModel(lane.model, MODELS, nowMs, findings),
  compile: compileStep,
  capParam: () => "generationConfig.maxOutputTokens",
  inspect: (body, _lane, findings) => inspectRequest(body, findings),
  framing: () => ({ open: "", before: (id) => `{"key":"${id}","request":`, after: "}\n", separator: "", close: "" }),
  mediaKeys: ["data"],
  // It serves only to go on with a conversation, and is larger than the image beside it.
  unkeptKey: "thoughtSignature",
  interpret: interpretLine,
  details: detailsOf,
  notes: [],
  connect: async (environment, wiring) =>
    (await import("./connect.ts")).connect(host(environment), environment, wiring),
};
