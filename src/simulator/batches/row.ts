import { hash } from "node:crypto";
import { hashOf } from "../answers/answer-for.ts";
import type { Flaw } from "../answers/flaws.ts";
import type { FaultName } from "../faults/fault-table.ts";
import { isObject } from "../http/fields.ts";
import { Rejection } from "../http/rejection.ts";
import type { PictureShape } from "../pictures/picture.ts";
import { type Extras, NO_EXTRAS } from "./extras.ts";

/** What a row asks for, less its prompt. Flat, so that neighbouring rows can be seen to share one. */
export type Task = { model: string; extras?: Extras } & (
  | { kind: "text"; maxTokens: number; schemaJson: string | undefined }
  | ({ kind: "image"; count: number; tokensEach: number; inputImageTokens: number; quality: string } & PictureShape)
  | { kind: "embedding"; dimensions: number; base64: boolean; laterHashes: number[] | undefined }
  | { kind: "run"; costMicroUsd: number; schemaJson: string | undefined }
  | { kind: "rejected"; rejection: Rejection }
);

/** What a provider's reader makes of a request body. */
export interface Ask {
  /** The text of the last user message, an image's prompt, the first embedding input or a run's instruction. */
  prompt: string;
  inputTokens: number;
  task: Task;
}

export interface Row extends Ask {
  id: string;
  promptHash: number;
  /** The same for bodies that differ only in key order. 0 when prompts are not tracked. */
  bodyHash: number;
  /** Under `numberAnswers`, once the row is billed: which billing of its prompt that was, from 1. */
  purchase?: number;
  /** Once it is billed: whether it found its prefix in the cache. */
  hasHit?: boolean;
  /** Once `breaks_check` has struck it. */
  flaw?: Flaw;
}

export type Outcome = FaultName | "ok" | "no_credit" | "expired" | "cancelled";

const BILLED = new Set<Outcome>([
  "ok",
  "line_repeated",
  "line_unknown",
  "truncated",
  "reasoning_only",
  "long_reasoning",
  "context_exceeded",
  "refused",
  "empty",
  "schema_broken",
  "schema_all_null",
  "off_list",
  "breaks_check",
  "judge_objects",
  "thought_parts",
  "think_tags",
  "code_fence",
  "nul_in_text",
  "message_repeated",
  "imageless",
  "image_corrupt",
  "image_as_url",
  "run_failed",
]);

export function isBilled(outcome: Outcome): boolean {
  return outcome === "ok" || BILLED.has(outcome);
}

export function extrasIn({ task }: Row): Extras {
  return task.extras ?? NO_EXTRAS;
}

/** Of a billed row's input. */
export function cacheUseOf(row: Row): { cachedTokens: number; writtenTokens: number } {
  const { prefix, cachedTokens: recalled } = extrasIn(row);
  const cachedTokens = recalled + (row.hasHit ? (prefix?.tokens ?? 0) : 0);
  const ofPrefix = prefix?.writes === "prefix" && !row.hasHit ? prefix.tokens : 0;
  return { cachedTokens, writtenTokens: prefix?.writes === "all" ? row.inputTokens - cachedTokens : ofPrefix };
}

export const TOKENS_PER_INPUT_IMAGE = 255;

export function tokensIn(characters: number): number {
  return Math.ceil(characters / 4);
}

/** Providers accept a batch with a bad body in it and fail that row later, so a rejection is kept, not thrown. */
export function askOrRejection(model: string, read: () => Ask): Ask {
  try {
    return read();
  } catch (rejection) {
    if (!(rejection instanceof Rejection)) throw rejection;
    return { prompt: "", inputTokens: 0, task: { kind: "rejected", model, rejection } };
  }
}

/** `body` is what makes two billings the same request; leave it out when prompts are not tracked. */
export function rowOf(id: string, { prompt, inputTokens, task }: Ask, body: unknown): Row {
  const bodyHash = body === undefined ? 0 : hashOfBody([task.model, body]);
  return { id, prompt, inputTokens, task, promptHash: hashOf(prompt), bodyHash };
}

const ONLY_OF_PRICE = new Set(["cache_control", "prompt_cache_breakpoint", "service_tier", "serviceTier"]);

/** 52 bits, the most hex digits that a number holds exactly. */
export function hashOfBody(body: unknown): number {
  return Number.parseInt(hash("sha1", sortedJson(body)).slice(0, 13), 16);
}

function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join()}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const keys = Object.keys(value)
    .filter((key) => !ONLY_OF_PRICE.has(key))
    .sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${sortedJson(value[key])}`).join()}}`;
}
