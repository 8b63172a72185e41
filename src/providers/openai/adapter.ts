import type { Adapter, Limits } from "../adapter.ts";
import { checkModel } from "../requests/model-life.ts";
import { compileStep, endpointOf } from "./compile.ts";
import { detailsOf } from "./details.ts";
import { CAP_PARAMS, CHAT, EMBEDDINGS, RESPONSES } from "./endpoints.ts";
import type { Service } from "./hosts.ts";
import { inspectRequest } from "./inspect.ts";
import { interpretLine, MEDIA_KEYS, quoteVectors } from "./interpret.ts";
import { READY_LINES } from "./ready-lines.ts";

const MAX_EMBEDDING_INPUTS_PER_BATCH = 50_000;

/** The adapter for any service that speaks OpenAI's Files and Batches protocol. */
export function openAiAdapter(service: Service): Adapter {
  return {
    title: service.usualHost.title,
    claims: (step) => service.claims?.test(step.model ?? "") ?? false,
    host: service.baseUrl,

    limits(lane) {
      const host = service.hostAt(lane.host);
      const { maxRows, maxBytes, maxCreatesPerHour, priceList, pdf, modes, mayRefuseLive, mayBeSmall } = host;
      const converses = lane.endpoint === CHAT || lane.endpoint === RESPONSES;
      return {
        maxRows,
        maxBytes,
        maxItems: lane.endpoint === EMBEDDINGS ? MAX_EMBEDDING_INPUTS_PER_BATCH : undefined,
        maxCreatesPerHour,
        queueCounts: "tokens",
        yields: yieldOf(lane.endpoint),
        priceList,
        modes: converses ? modes : modes.filter((mode) => mode !== "flex"),
        mayRefuseLive,
        mayBeSmall,
        cacheTokens: converses ? host.cacheTokens : undefined,
        tooLargeAdvice: "Send its images by URL or as file:ID.",
        pdf,
      };
    },

    checkLane(lane, nowMs, findings) {
      const { title, endpoints, models } = service.hostAt(lane.host);
      if (!endpoints.includes(lane.endpoint)) {
        const remedy = lane.endpoint === RESPONSES ? "Set the step's endpoint to chat." : "Use another provider.";
        findings.problem(
          "unsupported_endpoint",
          `rowmill does not send ${lane.endpoint} to ${title}. ${remedy}`,
          "endpoint",
        );
      }
      if (models) checkModel(lane.model, models, nowMs, findings);
    },

    compile: (step, findings) => compileStep(step, service, findings),
    capParam(step) {
      const endpoint = endpointOf(step, service);
      return endpoint === CHAT && service.usualHost.hasOwnParams ? "max_tokens" : CAP_PARAMS.get(endpoint);
    },
    readyMade: READY_LINES,
    inspect: (body, lane, findings) => inspectRequest(body, lane.endpoint, service.hostAt(lane.host), findings),

    framing(lane) {
      const afterId = `","method":"POST","url":${JSON.stringify(lane.endpoint)},"body":`;
      return { open: "", before: (id) => `{"custom_id":"${id}${afterId}`, after: "}\n", separator: "", close: "" };
    },

    mediaKeys: MEDIA_KEYS,
    beforeParsing: quoteVectors,
    interpret: (line, lane) => interpretLine(line, lane, service.cutsPrompts),
    details: detailsOf,
    notes: [],
    connect: async (environment, wiring) => (await import("./connect.ts")).connect(service, environment, wiring),
  };
}

function yieldOf(endpoint: string): Limits["yields"] {
  if (endpoint === EMBEDDINGS) return "embedding";
  return endpoint.startsWith("/v1/images/") ? "image" : "text";
}
