import type { Adapter, Limits } from "../adapter.ts";
import { checkModel } from "../requests/model-life.ts";
import { compileStep, endpointOf } from "./compile.ts";
import { detailsOf } from "./details.ts";
import { CAP_PARAMS, EMBEDDINGS, RESPONSES } from "./endpoints.ts";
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
      const { maxRows, maxBytes, maxCreatesPerHour, priceList, pdf } = service.hostAt(lane.host);
      return {
        maxRows,
        maxBytes,
        maxItems: lane.endpoint === EMBEDDINGS ? MAX_EMBEDDING_INPUTS_PER_BATCH : undefined,
        maxCreatesPerHour,
        queueCounts: "tokens",
        yields: yieldOf(lane.endpoint),
        priceList,
        live: true,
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
          `${title} does not run ${lane.endpoint} in Batch. ${remedy}`,
          "endpoint",
        );
      }
      if (models) checkModel(lane.model, models, nowMs, findings);
    },

    compile: (step, findings) => compileStep(step, service, findings),
    capParam: (step) => CAP_PARAMS.get(endpointOf(step)),
    readyMade: READY_LINES,
    inspect: (body, lane, findings) => inspectRequest(body, lane.endpoint, service.hostAt(lane.host), findings),

    framing(lane) {
      const afterId = `","method":"POST","url":${JSON.stringify(lane.endpoint)},"body":`;
      return { open: "", before: (id) => `{"custom_id":"${id}${afterId}`, after: "}\n", separator: "", close: "" };
    },

    mediaKeys: MEDIA_KEYS,
    beforeParsing: quoteVectors,
    interpret: interpretLine,
    details: detailsOf,
    notes: [],
    connect: async (environment, wiring) => (await import("./connect.ts")).connect(service, environment, wiring),
  };
}

function yieldOf(endpoint: string): Limits["yields"] {
  if (endpoint === EMBEDDINGS) return "embedding";
  return endpoint.startsWith("/v1/images/") ? "image" : "text";
}
