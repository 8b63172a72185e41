import { type Document, isPair, isScalar, parseDocument, type Scalar, visit, type YAMLError } from "yaml";
import { JsonText } from "../json/json.ts";
import { RowmillError } from "../problems/rowmill-error.ts";

type Fault = (offset: number, fact: string) => RowmillError;

// Both come with a job that is pasted from a chat or a web page.
const CODE_FENCE = /^```\w*\n(.*\n)```\s*$/s;
const NO_BREAK_SPACE = /^ *(?:[\w-]+:|-)?\u00a0/;
const RETYPE_SPACES = "There is a no-break space here, which YAML does not count as a space. Type the spaces again.";

const FREE_FORM_KEYS = ["params", "input", "schema"];
const QUOTE_IT = "Put the whole value in single quotes, or after | on lines of its own.";
const STARTS_WITH_TEMPLATE = `A value that starts with {{ or {% is not text to YAML. ${QUOTE_IT}`;
const ADVICE: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "YAML does not allow a tab as an indent. Use spaces.",
  DUPLICATE_KEY: "This key is given twice. Remove one.",
  BLOCK_AS_IMPLICIT_KEY: `Either the next line is indented too far, or this value holds a colon and a space. ${QUOTE_IT}`,
  BAD_DQ_ESCAPE: "In double quotes a backslash starts an escape. Use single quotes, or / in paths.",
  MULTIPLE_DOCS: "A job file holds one job, and --- starts another.",
};

/** YAML, read so that nothing which a person typed is changed or dropped in silence. A part of a job stands under `outerKeys`. */
export function parseJobYaml(written: string, fileName: string, outerKeys: string[] = []): unknown {
  const text = written.replace(/\r\n?/g, "\n").replace(CODE_FENCE, "\n$1");
  const fault: Fault = (offset, fact) =>
    new RowmillError("invalid_yaml", `${fileName} line ${text.slice(0, offset).split("\n").length}: ${fact}`);
  const damage = text.indexOf("\ufffd");
  if (damage >= 0) throw fault(damage, "A character here did not decode. Type it again, and save the file as UTF-8.");
  const document = parseDocument(text, { merge: true, prettyErrors: false, logLevel: "error" });

  // An unknown tag is a mere warning, and takes the first word of `prompt: !Sale today` with it.
  const [error] = [...document.errors, ...document.warnings];
  if (error) {
    // An error may be placed at the end of the line before the fault.
    const offset = error.pos[0] + (/^\n\s*(?=\S)/.exec(text.slice(error.pos[0]))?.[0].length ?? 0);
    const lineStart = text.lastIndexOf("\n", offset - 1) + 1;
    const line = text.slice(lineStart, offset + 2);
    if (/^\s*(?:[^:]+:|-)\s+\[?\s*\{[{%]/.test(line)) throw fault(offset, STARTS_WITH_TEMPLATE);
    if (NO_BREAK_SPACE.test(text.slice(lineStart))) throw fault(offset, RETYPE_SPACES);
    throw fault(offset, ADVICE[error.code] ?? `${error.message}. Check the indents and quotes.`);
  }
  keepAsTyped(document, text, outerKeys, fault);
  try {
    return document.toJS();
  } catch (cause) {
    throw new RowmillError("invalid_yaml", `${fileName}: ${(cause as Error).message}.`);
  }
}

function keepAsTyped(document: Document, text: string, outerKeys: string[], fault: Fault): void {
  const keysOf = (ancestors: readonly unknown[]): string[] => [
    ...outerKeys,
    ...ancestors.filter(isPair).map(({ key }) => String(key)),
  ];
  const freeFormKey = (keys: string[]): string | undefined =>
    keys[0] === "steps" ? FREE_FORM_KEYS.find((key) => key === keys[2]) : undefined;
  visit(document, {
    Map(_key, { range }) {
      if (range && /^\{[{%]/.test(text.slice(range[0], range[0] + 2))) throw fault(range[0], STARTS_WITH_TEMPLATE);
    },
    Pair(_key, { value }, ancestors) {
      // A key with nothing after it is unset. Sent as null, a blank spend cap would mean the provider's highest.
      const blank = isScalar(value) && value.value === null && value.source === "";
      const within = freeFormKey(keysOf(ancestors));
      return blank && (within === "params" || within === "input") ? visit.REMOVE : undefined;
    },
    Scalar(role, scalar, ancestors) {
      if (scalar.type !== "PLAIN") return;
      const keys = keysOf(ancestors);
      if (role === "key" && scalar.source?.startsWith("\u00a0")) throw fault(scalar.range?.[0] ?? 0, RETYPE_SPACES);
      if (role !== "key") refuseLostText(scalar, keys[0] === "vars" ? "var" : keys.at(-1), fault);
      if (role === "key" || !freeFormKey(keys)) {
        // `sheet: 2024.10` and `key: 007` are names. Where a number is wanted, `parseJob` reads it from the text.
        if (typeof scalar.value === "number" && String(scalar.value) !== scalar.source) scalar.value = scalar.source;
      } else if (typeof scalar.value === "number") scalar.value = exactNumber(scalar.value, scalar.source ?? "");
    },
  });
}

function refuseLostText({ value, comment, range }: Scalar, key: string | undefined, fault: Fault): void {
  const offset = range?.[0] ?? 0;
  const isProse = key === "prompt" || key === "system" || key === "var";
  if (isProse && comment && (/^\S/.test(comment) || comment.includes("{{")) && value !== null) {
    throw fault(offset, `YAML takes " #" as the start of a comment, which would cut the ${key} short. ${QUOTE_IT}`);
  }
  if (typeof value === "string" && /^[“”„‘].*[“”’]$/s.test(value) && !isProse) {
    throw fault(offset, "Curly quotes would be part of the value. Use straight ones.");
  }
}

function exactNumber(value: number, source: string): number | string | JsonText {
  if (/^0\d+$/.test(source) || !Number.isFinite(value)) return source;
  return /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? new JsonText(source) : value;
}
