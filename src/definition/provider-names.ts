/** Apart from the job's schema, so that a command which only needs the names does not load zod. */
export const PROVIDER_NAMES = ["openai", "azure", "sume", "anthropic", "gemini"] as const;

export type ProviderName = (typeof PROVIDER_NAMES)[number];

/** Any other name is part of two environment variables. */
export const PROVIDER_NAME = /^[a-z][a-z\d_]{0,39}$/;
