import { hashOf } from "../answers/answer-for.ts";
import { withListedChoices } from "../answers/listed-choices.ts";
import { invalid } from "../http/rejection.ts";
import { type CacheRule, isMarked, type Prefix } from "./caching.ts";
import { type Asked, extrasOf } from "./extras.ts";
import type { Pdf, PdfRules } from "./pdf.ts";
import { type Ask, type Task, TOKENS_PER_INPUT_IMAGE, tokensIn } from "./row.ts";

/** A part of a message: its text, a PDF, or nothing if it is an image or another file. */
export type Part = string | Pdf | undefined;

const NO_TEXT = { characters: 0, ending: "" };

/** Adds up the messages of a request. The prompt is the text of the last one from the user. */
export class Conversation {
  #prompt = "";
  #system = "";
  #characters = 0;
  /** How much text there was, and how it ended, at the last mark and before the last user message. */
  #marked = NO_TEXT;
  #beforePrompt = NO_TEXT;
  #ending = "";
  readonly #pdfs: Pdf = { pages: 0, bytes: 0 };
  readonly #pdfRules: PdfRules | undefined;
  images = 0;

  constructor(pdfRules?: PdfRules) {
    this.#pdfRules = pdfRules;
  }

  add(role: unknown, text: string): void {
    if (role === "user") this.#beforePrompt = { characters: this.#characters, ending: this.#ending };
    this.#characters += text.length;
    this.#ending = text || this.#ending;
    if (role === "user") this.#prompt = text;
    else if (role === "system" || role === "developer") this.#system += text;
  }

  /** `read` checks one part. */
  addParts(role: unknown, parts: unknown[], read: (part: unknown) => Part): void {
    let text = "";
    for (const given of parts) {
      const part = read(given);
      if (typeof part === "string") text += part;
      else if (part) this.#addPdf(part);
      else this.images++;
      if (isMarked(given)) this.#marked = { characters: this.#characters + text.length, ending: text };
    }
    this.add(role, text);
  }

  #prefix({ finds, leastTokens, writesAll, ttl = "5m" }: CacheRule): Prefix | undefined {
    const { characters, ending } = finds === "marked" ? this.#marked : this.#beforePrompt;
    const tokens = tokensIn(characters) >= leastTokens ? tokensIn(characters) : 0;
    const isAllWritten = writesAll && tokensIn(this.#characters) >= leastTokens;
    if (tokens === 0 && !isAllWritten) return undefined;
    const writes = isAllWritten ? "all" : finds === "marked" ? "prefix" : "none";
    return { tokens, key: tokens && characters + hashOf(ending.slice(-500)), writes, ttl };
  }

  #addPdf({ pages, bytes }: Pdf): void {
    const { maxPages = 0, maxBytes = 0 } = this.#pdfRules ?? {};
    this.#pdfs.pages += pages;
    this.#pdfs.bytes += bytes;
    if (this.#pdfs.pages > maxPages) throw invalid(`A maximum of ${maxPages} PDF pages may be provided.`);
    if (this.#pdfs.bytes > maxBytes) throw invalid(`The request's files are over ${maxBytes} bytes.`);
  }

  ask(task: Task, asked: Asked = {}): Ask {
    if (task.kind === "text" && task.schemaJson) task.schemaJson = withListedChoices(task.schemaJson, this.#system);
    task.extras = extrasOf(this.#prompt, asked, asked.cache && this.#prefix(asked.cache));
    const attached = this.images * TOKENS_PER_INPUT_IMAGE + this.#pdfs.pages * (this.#pdfRules?.pageTokens ?? 0);
    return {
      prompt: this.#prompt,
      inputTokens: tokensIn(this.#characters) + attached + task.extras.addedTokens,
      task,
    };
  }
}
