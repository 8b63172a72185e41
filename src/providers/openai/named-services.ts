import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Environment } from "../adapter.ts";
import { baseUrl } from "../calls/credentials.ts";
import { CHAT, EMBEDDINGS } from "./endpoints.ts";
import { GROQ, type Host, type Service, SHAPE_ONLY } from "./hosts.ts";

/** Where it is set, it lists the only names that may be used. A server sets it, for the jobs that its callers describe. */
export const ALLOWED_VARIABLE = "ROWMILL_PROVIDERS";

interface WellKnown {
  title: string;
  url: string;
  /** Only a hosted service has one, and it needs a key. */
  priceList?: string;
  cutsPrompts?: boolean;
}

const WELL_KNOWN = new Map<string, WellKnown>(
  Object.entries({
    ollama: { title: "Ollama", url: "http://127.0.0.1:11434/v1", cutsPrompts: true },
    openrouter: { title: "OpenRouter", url: "https://openrouter.ai/api/v1", priceList: "openrouter" },
    groq: { title: "Groq", url: "https://api.groq.com/openai/v1", priceList: "groq" },
    mistral: { title: "Mistral", url: "https://api.mistral.ai/v1", priceList: "mistral" },
    together: { title: "Together", url: "https://api.together.ai/v1", priceList: "together" },
    xai: { title: "xAI", url: "https://api.x.ai/v1", priceList: "x-ai" },
  }),
);

export const WELL_KNOWN_NAMES = [...WELL_KNOWN.keys()];

/** Any server of OpenAI's chat and embeddings protocol, under a name that its user chose. */
export function namedService(name: string): Service {
  const { title = name, url = "", priceList = "", cutsPrompts } = WELL_KNOWN.get(name) ?? {};
  const [urlVariable, keyVariable] = [`${name.toUpperCase()}_BASE_URL`, `${name.toUpperCase()}_API_KEY`];
  const liveOnly: Host = {
    title,
    endpoints: [CHAT, EMBEDDINGS],
    maxRows: GROQ.maxRows,
    maxBytes: GROQ.maxBytes,
    priceList,
    modes: ["live"],
    mayBeSmall: priceList === "",
    hasOwnParams: true,
  };
  const host = name === "groq" ? GROQ : liveOnly;
  return {
    usualHost: host,
    hostAt: () => host,
    baseUrl(environment) {
      if (!isAllowed(name, environment))
        throw new RowmillError(
          "provider_not_allowed",
          `The provider "${name}" is not allowed here. Start the server with --allow-provider ${name}.`,
        );
      const given = baseUrl(environment, urlVariable, url);
      // Servers print their address without the path.
      return given && new URL(given).pathname === "/" ? `${given}/v1` : given;
    },
    urlVariable,
    keyVariable,
    keyIsOptional: priceList === "",
    headers: (key): Record<string, string> => (key ? { authorization: `Bearer ${key}` } : {}),
    // Each server holds an answer to other keywords, so those are told to the model and checked here.
    schemaDialect: () => ({ ...SHAPE_ONLY, title }),
    cutsPrompts,
  };
}

function isAllowed(name: string, environment: Environment): boolean {
  return environment[ALLOWED_VARIABLE]?.split(",").includes(name) ?? true;
}
