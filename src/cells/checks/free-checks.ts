import type { Cell } from "../../connectors/formats/table.ts";
import { numbersNotIn } from "../../definition/checks/numbers.ts";
import { missingPhrases, PhraseFinder } from "../../definition/checks/words.ts";
import { stripHtml } from "../../definition/liquid/strip-html.ts";
import { textOf } from "../../definition/liquid/values.ts";
import { excerpt } from "../../definition/template-error.ts";
import { isJsonObject, type Json } from "../../json/json.ts";
import { parseJson } from "../../json/parse-json.ts";
import type { CompiledCheck } from "../../plan/checks/compile-checks.ts";

/** One text or number in an answer. */
export interface AnswerPart {
  /** The top-level field that it is in. */
  field: string | undefined;
  written: string;
  /** As a reader sees it. */
  text: string;
}

/** Says what is wrong with the parts that it is about. `cells` gives those of `joinedColumns`. May throw `TemplateError`. */
type FreeCheck = (parts: AnswerPart[], cells: () => Cell[]) => string | undefined;

const MAX_LISTED = 20;
const LIST_NUMBER = /^[ \t#*]*(\d{1,2})[.)](?=\s)/gm;

export function partsOf(answer: Json | undefined, field?: string): AnswerPart[] {
  if (Array.isArray(answer)) return answer.flatMap((item) => partsOf(item, field));
  if (isJsonObject(answer)) return Object.entries(answer).flatMap(([key, value]) => partsOf(value, field ?? key));
  if (answer === null || answer === undefined || typeof answer === "boolean") return [];
  const written = textOf(answer);
  return [{ field, written, text: stripHtml(written) }];
}

/** Nothing for a judge. */
export function freeCheck(check: CompiledCheck): FreeCheck | undefined {
  const { written, kind, texts, templates } = check;
  const subject = subjectOf(written.field);
  const rendered = (cells: () => Cell[]): string[] => templates.map(({ render }) => render(cells()));
  switch (kind) {
    case "contains":
      return (parts, cells) => {
        const phrases = [...texts, ...rendered(cells)].flatMap(phrasesIn).map(stripHtml);
        const missing = missingPhrases(
          phrases,
          parts.map(({ text }) => text),
        );
        return missing.length > 0 ? `${subject} must contain ${listed(missing)}.` : undefined;
      };
    case "banned": {
      const fixed = new PhraseFinder(texts.flatMap(phrasesIn));
      let ofRow = { key: "", finder: new PhraseFinder([]) };
      return (parts, cells) => {
        const lists = rendered(cells);
        const key = lists.join("\n");
        if (key !== ofRow.key) ofRow = { key, finder: new PhraseFinder(lists.flatMap(phrasesIn)) };
        const finders = key === "" ? [fixed] : [fixed, ofRow.finder];
        const found = parts.flatMap(({ text }) => finders.flatMap((finder) => finder.foundIn(text)));
        return found.length > 0 ? `${subject} must not contain ${listed(found)}.` : undefined;
      };
    }
    case "numbers_from":
      return (parts, cells) => {
        const source = (): string => [...texts, ...rendered(cells)].map(stripHtml).join(" ");
        const invented = numbersNotIn(parts.map(withoutListNumbers), source);
        if (invented.length === 0) return undefined;
        return `${subject} has ${listed(invented)}, which the source does not give. Use only its numbers.`;
      };
    case "max_length": {
      const most = written.max_length as number;
      return (parts) => {
        const faults = parts.flatMap(({ field, text }) => {
          const length = text.length > most || /[^ -~]/.test(text) ? [...text.normalize()].length : 0;
          return length > most ? `${subjectOf(field)} has ${length} characters, and may have at most ${most}.` : [];
        });
        return faults.join(" ") || undefined;
      };
    }
    case "that": {
      const rule = (written.that ?? "")
        .replace(/\{% var .*? %\}/gs, "")
        .replace(/\s+/g, " ")
        .trim();
      return (_, cells) => (check.that?.render(cells()) ? undefined : `${subject} must meet this condition: ${rule}`);
    }
    default:
      return undefined;
  }
}

function subjectOf(field: string | undefined): string {
  return field === undefined ? "The answer" : `The answer's ${excerpt(field)}`;
}

function listed(items: string[]): string {
  const distinct = [...new Set(items)];
  const more = distinct.length - MAX_LISTED;
  return distinct.slice(0, MAX_LISTED).map(excerpt).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** A text gives a phrase for each line, and a list, which a template prints as JSON, one for each item. */
function phrasesIn(text: string): string[] {
  if (text.startsWith("[")) {
    try {
      return partsOf(parseJson(text)).map(({ written }) => written);
    } catch {
      // It only starts as a list does.
    }
  }
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/** The 1, 2 and 3 that count the lines of a list are no facts. */
function withoutListNumbers({ written, text }: AnswerPart): string {
  if (!written.includes("\n")) return text;
  let last = 0;
  const unnumbered = written.replace(LIST_NUMBER, (mark, digits) => {
    if (Number(digits) !== 1 && Number(digits) !== last + 1) return mark;
    last = Number(digits);
    return "";
  });
  return last === 0 ? text : stripHtml(unnumbered);
}
