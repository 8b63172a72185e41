import type { Json } from "../../json/json.ts";
import type { Measure } from "../adapter.ts";

/** What makes a request cost more, or less, than its size and its output cap say. A stored format. */
export const Trait = {
  /** The provider adds input of its own: a tool's results, a stored prompt or conversation, a file's uncounted pages. */
  addsInput: 1,
  /** The provider runs tools for it, which have fees. */
  runsTools: 2,
  /** The provider puts instructions on the use of tools before it. */
  declaresTools: 4,
  writesCache: 8,
  flex: 16,
  priority: 32,
  /** Some of its pages are assumed, since a PDF is given by URL or id. */
  assumesPages: 2048,
} as const;
export const HOSTED_TOOLS = Trait.addsInput | Trait.runsTools;
const TRAIT_BITS = 12;
const MAX_IMAGE_TOKENS = 2 ** (31 - TRAIT_BITS) - 1;
const ATTACHMENT_BITS = 16;
const MAX_ATTACHMENTS = 2 ** ATTACHMENT_BITS - 1;
const MAX_PAGES = 2 ** (31 - ATTACHMENT_BITS) - 1;

export function addTraits(measure: Measure, traits: number): void {
  measure.traits = (measure.traits ?? 0) | traits;
}

/** From any provider's word for it, in a request or a reply. */
export function liveTierNamed(name: Json | undefined): "standard" | "flex" | "priority" {
  if (typeof name !== "string") return "standard";
  return /flex/i.test(name) ? "flex" : /priority|fast/i.test(name) ? "priority" : "standard";
}

export function addServiceTier(measure: Measure, name: Json | undefined): void {
  const tier = liveTierNamed(name);
  if (tier !== "standard") addTraits(measure, Trait[tier]);
}

/** One word for a request's record: its traits, and above them its tokens for an image. */
export function packTraits({ traits = 0, imageTokens = 0, hasDocuments, pages }: Measure): number {
  const ofUncounted = hasDocuments && pages === undefined ? Trait.addsInput : 0;
  return traits | ofUncounted | (Math.min(imageTokens, MAX_IMAGE_TOKENS) << TRAIT_BITS);
}

export function imageTokensIn(packedTraits: number): number {
  return packedTraits >> TRAIT_BITS;
}

/** One word for a request's record: its attachments, and above them its pages. It is 0 only if nothing is attached. */
export function packAttachments({ attachments, pages = 0 }: Measure): number {
  return Math.min(attachments, MAX_ATTACHMENTS) | (Math.min(pages, MAX_PAGES) << ATTACHMENT_BITS);
}

export function attachmentsIn(packedAttachments: number): number {
  return packedAttachments & MAX_ATTACHMENTS;
}

export function pagesIn(packedAttachments: number): number {
  return packedAttachments >> ATTACHMENT_BITS;
}

/** Counts an image or file that goes in. `source` is its URL or data URL, if it has one. */
export function addAttachment(measure: Measure, source: Json | undefined): void {
  measure.attachments++;
  if (typeof source !== "string") return;
  if (source.startsWith("data:")) addInline(measure, source);
  else {
    measure.urls ??= [];
    measure.urls.push(source);
  }
}

export function addInline(measure: Measure, base64: Json | undefined): void {
  if (typeof base64 === "string") measure.inlineBytes = (measure.inlineBytes ?? 0) + base64.length;
}

/** For a provider that takes an inline image's type and its base64 apart. */
export function splitDataUrl(url: string): { mediaType: string; data: string } | undefined {
  const [head, mediaType] = /^data:([^;,]+);base64,/i.exec(url) ?? [];
  return head && mediaType ? { mediaType, data: url.slice(head.length) } : undefined;
}
