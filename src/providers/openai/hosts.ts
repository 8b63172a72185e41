import type { Json } from "../../json/json.ts";
import type { Environment, Mode, PdfLimits } from "../adapter.ts";
import { baseUrl, setting } from "../calls/credentials.ts";
import { MODEL_ENDS } from "../published.ts";
import type { ModelLives } from "../requests/model-life.ts";
import { TEXT_AND_PICTURE_TOKENS } from "../requests/pdfs.ts";
import type { SchemaDialect } from "../requests/wire-schema.ts";
import { CACHE_TOKENS } from "./cache-mark.ts";
import { CHAT, ENDPOINTS, RESPONSES } from "./endpoints.ts";

/** How one host of OpenAI's Batch protocol differs from the others. */
export interface Host {
  title: string;
  endpoints: string[];
  maxRows: number;
  maxBytes: number;
  maxCreatesPerHour?: number;
  priceList: string;
  /** See `Limits`, for these four. */
  modes: Mode[];
  mayRefuseLive?: boolean;
  mayBeSmall?: boolean;
  cacheTokens?: number;
  /** Its parameters are not known here, so all pass. It knows the output cap by its older name. */
  hasOwnParams?: boolean;
  models?: ModelLives;
  /** What a create must give as its endpoint, whatever the lines say. */
  createEndpoint?: string;
  /** The expiry to ask for on files. */
  fileLifeSeconds?: number;
  pollAfterMs?: number;
  pdf?: PdfLimits;
}

/** A provider's name in a job: where its settings are, and which host they lead to. */
export interface Service {
  /** The host that is assumed where the base URL is not at hand. */
  usualHost: Host;
  hostAt(url: string): Host;
  baseUrl(environment: Environment): string;
  urlVariable: string;
  keyVariable: string;
  keyIsOptional?: boolean;
  /** It answers a prompt that is too long as if it were shorter. */
  cutsPrompts?: boolean;
  headers(key: string, environment: Environment): Record<string, string>;
  schemaDialect(model: string): SchemaDialect;
  /** The names of the models that are clearly this provider's. */
  claims?: RegExp;
}

const OPENAI_MODELS: ModelLives = {
  ends: MODEL_ENDS.openai,
  // From the model pages. No package says which models run in Batch.
  notInBatch: /^gpt-image-2\.6-(flare|sunburst)/,
  instead: (model) => (/image|dall-e/.test(model) ? "gpt-image-2.5-flare" : "gpt-6-luna"),
};

// From the guide to file inputs. It says that the text and a picture of each page are billed, and gives no figure.
const PDF: PdfLimits = { pageTokens: TEXT_AND_PICTURE_TOKENS, maxBytes: 50_000_000 };

// From developers.openai.com/api/docs/guides/batch. The cap is 200 MiB; the round figure leaves a margin.
const OPENAI: Host = {
  title: "OpenAI",
  endpoints: [...ENDPOINTS.keys()],
  maxRows: 50_000,
  maxBytes: 200_000_000,
  maxCreatesPerHour: 2000,
  priceList: "openai",
  modes: ["batch", "flex", "live"],
  cacheTokens: CACHE_TOKENS,
  models: OPENAI_MODELS,
  pdf: PDF,
};

// From groq-sdk, which says 100 MB where Groq's guide says 200.
export const GROQ: Host = {
  title: "Groq",
  endpoints: [CHAT],
  maxRows: 50_000,
  maxBytes: 100_000_000,
  priceList: "groq",
  modes: ["batch", "live"],
};

// From Microsoft's batch guide. A resource holds 500 files without an expiry, and 10,000 with one.
const AZURE: Host = {
  title: "Azure OpenAI",
  endpoints: [RESPONSES, CHAT],
  maxRows: 100_000,
  maxBytes: 200_000_000,
  priceList: "azure",
  modes: ["batch", "live"],
  // A batch deployment takes none.
  mayRefuseLive: true,
  // The guide gives this for Responses too, and says that the file's lines decide.
  createEndpoint: "/chat/completions",
  fileLifeSeconds: 30 * 24 * 3600,
  pollAfterMs: 60_000,
  pdf: PDF,
};

// From OpenAI's guide to Structured Outputs.
const CONSTRAINTS = /^(enum|pattern|multipleOf|(min|max)(imum|Length|Items)|exclusive(Min|Max)imum)$/;
const FORMATS: Json[] = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const STRICT_MODE: SchemaDialect = {
  title: "OpenAI",
  accepts: (keyword, value) => CONSTRAINTS.test(keyword) || (keyword === "format" && FORMATS.includes(value)),
  requiresAll: true,
  allowsRecursion: true,
  maxDepth: 10,
  maxEnumValues: 1000,
};

/** Fine-tuned models and Azure take no constraints on strings, numbers or arrays. */
export const SHAPE_ONLY: SchemaDialect = { ...STRICT_MODE, accepts: (keyword) => keyword === "enum" };

export const OPENAI_SERVICE: Service = {
  usualHost: OPENAI,
  hostAt: (url) => (url.startsWith("https://api.groq.com/") ? GROQ : OPENAI),
  baseUrl: (environment) => baseUrl(environment, "OPENAI_BASE_URL", "https://api.openai.com/v1"),
  urlVariable: "OPENAI_BASE_URL",
  keyVariable: "OPENAI_API_KEY",
  headers(key, environment) {
    const organization = setting(environment, "OPENAI_ORG_ID");
    const project = setting(environment, "OPENAI_PROJECT_ID");
    return {
      authorization: `Bearer ${key}`,
      ...(organization && { "openai-organization": organization }),
      ...(project && { "openai-project": project }),
    };
  },
  schemaDialect: (model) => (model.startsWith("ft:") ? SHAPE_ONLY : STRICT_MODE),
  claims: /^(ft:)?(gpt-|chatgpt-|o\d|text-embedding-|dall-e-|omni-moderation)/,
};

export const AZURE_SERVICE: Service = {
  usualHost: AZURE,
  hostAt: () => AZURE,
  baseUrl(environment) {
    const endpoint = baseUrl(environment, "AZURE_OPENAI_ENDPOINT", "");
    return endpoint && `${endpoint.replace(/\/openai(\/v1)?$/, "")}/openai/v1`;
  },
  urlVariable: "AZURE_OPENAI_ENDPOINT",
  keyVariable: "AZURE_OPENAI_API_KEY",
  headers: (key) => ({ "api-key": key }),
  schemaDialect: () => ({ ...SHAPE_ONLY, title: AZURE.title }),
};
