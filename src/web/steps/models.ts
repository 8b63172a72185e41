import type { WrittenStep } from "../../definition/written-job.ts";

export type Kind = "text" | "image" | "embedding" | "sume";

/** Suggestions by provider, each kind's default first. Any other model can be typed. */
export const MODELS: Record<Kind, Record<string, string[]>> = {
  text: {
    openai: ["gpt-6-luna", "gpt-6-sol"],
    anthropic: ["claude-haiku-5-5", "claude-opus-5-5"],
    gemini: ["gemini-3.8-flash"],
  },
  image: { openai: ["gpt-image-2.5-flare"], gemini: ["gemini-3.1-flash-image"] },
  embedding: { openai: ["text-embedding-3-small", "text-embedding-3-large"] },
  sume: {},
};

export function kindOf({ provider, format, kind = "text" }: Pick<WrittenStep, "provider" | "format" | "kind">): Kind {
  return provider === "sume" || format !== undefined ? "sume" : kind;
}

/** Only to say in good time that a key is missing. The plan has the last word. */
export function providerOf(step: WrittenStep): string {
  if (kindOf(step) === "sume") return "sume";
  const model = textIn(step.model);
  return (
    textIn(step.provider) ||
    (model.startsWith("claude") ? "anthropic" : model.startsWith("gemini") ? "gemini" : "openai")
  );
}

/** A setting that may also name an uploaded file. */
export function textIn(value: unknown): string {
  return isUpload(value) ? `The file ${value.file}` : [value ?? []].flat().join(", ");
}

export function isUpload(value: unknown): value is { file: string } {
  return typeof Object(value).file === "string" && Object.keys(value as object).length === 1;
}
