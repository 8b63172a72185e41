import { PROVIDER_NAMES, type ProviderName } from "../definition/provider-names.ts";
import type { Adapter } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";
import { openAiAdapter } from "./openai/adapter.ts";
import { namedService } from "./openai/named-services.ts";

/** A served job's caller chooses the names, so only so many are kept. */
const MAX_NAMED = 1000;
const named = new Map<string, Adapter>();

export function isBuiltIn(provider: string): provider is ProviderName {
  return (PROVIDER_NAMES as readonly string[]).includes(provider);
}

export function adapterFor(provider: string): Adapter {
  if (isBuiltIn(provider)) return ADAPTERS[provider];
  const adapter = named.get(provider) ?? openAiAdapter(namedService(provider));
  if (named.size < MAX_NAMED) named.set(provider, adapter);
  return adapter;
}
