import { PROVIDER_NAME, PROVIDER_NAMES } from "../definition/provider-names.ts";
import { didYouMean } from "../problems/did-you-mean.ts";
import type { Findings } from "../problems/problem.ts";
import { RowmillError } from "../problems/rowmill-error.ts";
import type { Environment } from "./adapter.ts";
import { adapterFor, isBuiltIn } from "./adapter-for.ts";
import { ALLOWED_VARIABLE, WELL_KNOWN_NAMES } from "./openai/named-services.ts";

/** By provider, the base URL that the environment gives it. */
export type Hosts = Record<string, string>;

export function builtInHosts(environment: Environment): Hosts {
  return Object.fromEntries(PROVIDER_NAMES.map((name) => [name, adapterFor(name).host(environment)]));
}

/** With every other provider that could be used. A variable that is no usable URL may well be another program's. */
export function hostsOf(environment: Environment): Hosts {
  const hosts = builtInHosts(environment);
  for (const name of [...WELL_KNOWN_NAMES, ...namesWithUrls(environment)]) {
    try {
      hosts[name] = adapterFor(name).host(environment);
    } catch (error) {
      if (!(error instanceof RowmillError)) throw error;
    }
  }
  return hosts;
}

/** The names that have a NAME_BASE_URL. */
export function namesWithUrls(environment: Environment): string[] {
  return Object.keys(environment)
    .flatMap(
      (variable) =>
        (environment[variable]?.trim() && /^([A-Z\d_]+)_BASE_URL$/.exec(variable)?.[1]?.toLowerCase()) || [],
    )
    .filter(
      (name) => PROVIDER_NAME.test(name) && !isBuiltIn(name) && !["sume_api", "google_gemini", "bubble"].includes(name),
    );
}

/** An environment in which only these providers can be used, besides those that are built in. */
export function allowingOnly(names: string[], environment: Environment): Environment {
  return { ...environment, [ALLOWED_VARIABLE]: names.join() };
}

export function hostOf(hosts: Hosts, provider: string): string {
  return Object.hasOwn(hosts, provider) ? (hosts[provider] as string) : "";
}

/** The words are the same whatever the reason, so that a server's caller learns nothing of its environment. */
export function checkHost(hosts: Hosts, provider: string, findings: Findings): void {
  if (isBuiltIn(provider) || hostOf(hosts, provider) !== "") return;
  const meant = didYouMean(
    provider,
    [...PROVIDER_NAMES, ...WELL_KNOWN_NAMES].filter((name) => name !== provider),
  );
  const fact = `The provider "${provider}" has no address here, or is not allowed.${meant}`;
  const remedy = `Set ${provider.toUpperCase()}_BASE_URL to an http or https URL, such as http://127.0.0.1:8080/v1. Under rowmill serve, also give --allow-provider ${provider}.`;
  findings.problem("unknown_provider", `${fact} ${remedy}`, "provider");
}
