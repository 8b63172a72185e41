import type { Citation } from "../answer.ts";
import { textOf } from "./fields.ts";

/** Nothing for one that names no source. */
export function citation(url: unknown, title: unknown): Citation[] {
  return textOf(url) || textOf(title) ? [{ url: textOf(url) ?? "", title: textOf(title) ?? "" }] : [];
}
