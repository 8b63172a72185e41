import type { Adapter, Environment, Limits } from "../adapter.ts";
import { baseUrl } from "../calls/credentials.ts";
import { compileStep, READY_ITEMS } from "./compile.ts";
import { inspectItem } from "./inspect.ts";
import { interpretLine } from "./interpret.ts";
import { DEFAULT_CONCURRENCY, MAX_ASSET_ID_BYTES, MAX_BODY_BYTES, MAX_ITEMS, MAX_OPEN_QUEUES } from "./limits.ts";

const LIMITS: Limits = {
  maxRows: MAX_ITEMS,
  maxBytes: MAX_BODY_BYTES,
  maxOpenBatches: MAX_OPEN_QUEUES,
  queueCounts: "requests",
  yields: "files",
  modes: ["batch"],
  runIds: true,
  localImageBytes: MAX_ASSET_ID_BYTES,
  tooLargeAdvice: "Send its media by URL or asset id.",
};

function host(environment: Environment): string {
  return baseUrl(environment, "SUME_API_BASE_URL", "https://api.sume.com/v1");
}

export const SUME: Adapter = {
  title: "Sume",
  claims: (step) => step.format !== undefined,
  host,
  limits: () => LIMITS,
  checkLane() {},
  compile: compileStep,
  readyMade: READY_ITEMS,
  inspect: (body, _lane, findings) => inspectItem(body, findings),
  // An item carries no id: its place in the list is its slot.
  framing: (_lane, { concurrency = DEFAULT_CONCURRENCY }) => ({
    open: `{"concurrency":${concurrency},"items":[`,
    before: () => "",
    after: "",
    separator: ",",
    close: "]}",
  }),
  mediaKeys: [],
  interpret: interpretLine,
  notes: ["A clean check cannot know whether the Format's own schema takes each input, or whether the wallet can pay."],
  connect: async (environment, wiring) =>
    (await import("./connect.ts")).connect(host(environment), environment, wiring),
};
