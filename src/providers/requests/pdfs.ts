import { formatCount } from "../../problems/format-amounts.ts";
import type { Findings } from "../../problems/problem.ts";
import type { Image, Measure, PdfLimits } from "../adapter.ts";
import { addTraits, Trait } from "./measure.ts";

/** For a PDF that only the provider opens. A datasheet or an invoice is seldom longer. */
export const ASSUMED_PAGES = 5;
/** Anthropic's guide to PDFs gives 1,500 to 3,000 tokens for a page's text. This is the middle, and 1,500 for its picture. */
export const TEXT_AND_PICTURE_TOKENS = 3750;

/** Holds the PDFs of a step's request to a provider's limits, and measures them by their pages and not as attachments. */
export function countPages(measure: Measure, files: Image[], limits: PdfLimits | undefined, findings: Findings): void {
  if (!limits) {
    findings.problem("unsupported_step_key", `This host cannot use "files". Use another provider.`, "files");
    return;
  }
  const local = files.flatMap((source) => (source.kind === "local" ? source.file : []));
  const pages = local.reduce((sum, file) => sum + (file.pages ?? 0), 0);
  const bytes = local.reduce((sum, file) => sum + file.bytes, 0);
  const subject = local.length === 1 ? "The PDF has" : `The row's ${local.length} PDFs have`;
  if (pages > (limits.maxPages ?? Infinity)) {
    const most = formatCount(limits.maxPages as number);
    const message = `${subject} ${formatCount(pages)} pages, and this model takes ${most} in a request. Leave some pages out.`;
    findings.problem("too_many_pages", message, "files");
  }
  if (bytes > limits.maxBytes) {
    const message = `${subject} ${formatCount(bytes)} bytes, and this provider takes ${formatCount(limits.maxBytes)} in a request. Compress the file, or leave some pages out.`;
    findings.problem("pdf_too_large", message, "files");
  }
  measure.attachments = Math.max(0, measure.attachments - files.length);
  measure.pages = pages + (files.length - local.length) * ASSUMED_PAGES;
  if (local.length < files.length) addTraits(measure, Trait.assumesPages);
}
