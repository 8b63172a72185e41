import { withListedChoices } from "../answers/listed-choices.ts";
import { invalid } from "../http/rejection.ts";
import { type Asked, extrasOf } from "./extras.ts";
import type { Pdf, PdfRules } from "./pdf.ts";
import { type Ask, type Task, TOKENS_PER_INPUT_IMAGE, tokensIn } from "./row.ts";

/** A part of a message: its text, a PDF, or nothing if it is an image or another file. */
export type Part = string | Pdf | undefined;

/** Adds up the messages of a request. The prompt is the text of the last one from the user. */
export class Conversation {
  #prompt = "";
  #system = "";
  #characters = 0;
  readonly #pdfs: Pdf = { pages: 0, bytes: 0 };
  readonly #pdfRules: PdfRules | undefined;
  images = 0;

  constructor(pdfRules?: PdfRules) {
    this.#pdfRules = pdfRules;
  }

  add(role: unknown, text: string): void {
    this.#characters += text.length;
    if (role === "user") this.#prompt = text;
    else if (role === "system" || role === "developer") this.#system += text;
  }

  /** `read` checks one part. */
  addParts(role: unknown, parts: unknown[], read: (part: unknown) => Part): void {
    const texts: string[] = [];
    for (const part of parts.map(read)) {
      if (typeof part === "string") texts.push(part);
      else if (part) this.#addPdf(part);
      else this.images++;
    }
    this.add(role, texts.join("\n"));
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
    task.extras = extrasOf(this.#prompt, asked);
    const attached = this.images * TOKENS_PER_INPUT_IMAGE + this.#pdfs.pages * (this.#pdfRules?.pageTokens ?? 0);
    return {
      prompt: this.#prompt,
      inputTokens: tokensIn(this.#characters) + attached + task.extras.addedTokens,
      task,
    };
  }
}
