import { createReadStream } from "node:fs";
import { decodeXML } from "entities";
import { Parser } from "saxen";
import { groupBy } from "../../memory/group-by.ts";
import { plural } from "../../problems/format-amounts.ts";
import { adviceOf } from "../../problems/remedies.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { InputFile } from "./input-file.ts";
import { MAX_ROW_CHARACTERS, rowTooLarge } from "./limits.ts";
import type { ReadOptions, Table } from "./table.ts";
import { tableOfRows } from "./table-of-rows.ts";
import { openTextFile, type Splitter } from "./text-file.ts";

const MAX_DEPTH = 20;

interface Element {
  name: string;
  text: string;
  href: string | undefined;
  children: Element[];
}

/** A Merchant or Meta feed, as RSS or Atom: a row for each item, and a column for each attribute, without its `g:`. */
export async function readFeed(input: InputFile, options: ReadOptions): Promise<Table> {
  const file = await openTextFile(input, options.encoding ?? (await declaredEncoding(input)));

  async function* items(): AsyncGenerator<object> {
    for await (const found of file.split(new ItemSplitter(input.name))) {
      if (file.damage) throw new RowmillError("undecodable_text", adviceOf(file.undecodable(), `${input.name}: `));
      for (const item of found) yield attributesOf(item);
    }
  }

  return {
    ...(await tableOfRows(items())),
    detected: { format: "xml", encoding: file.encoding },
    warnings: file.warnings,
  };
}

async function declaredEncoding({ path }: InputFile): Promise<string | undefined> {
  for await (const head of createReadStream(path, { end: 200, encoding: "latin1" })) {
    const declared = /^\s*<\?xml[^>]*encoding=["']([\w.-]+)/.exec(head)?.[1];
    // Programs say UTF-8 whatever they wrote, and the bytes can show whether it is.
    return /^utf/i.test(declared ?? "") ? undefined : declared;
  }
  return undefined;
}

/** A repeated attribute has a value on each line, as a feed output takes it. A group, such as `shipping`, is JSON. */
function attributesOf({ children }: Element): Map<string, unknown> {
  // An Atom entry has an id and a title of its own beside the product's.
  const ofProduct = new Set(children.flatMap(({ name }) => (name.startsWith("g:") ? name.slice(2) : [])));
  const byName = groupBy(
    children.filter(({ name }) => !ofProduct.has(name)),
    ({ name }) => name.slice(name.indexOf(":") + 1),
  );
  const attributes = new Map<string, unknown>();
  for (const [name, elements] of byName) {
    const values = elements.map((each) =>
      each.children.length > 0 ? attributesOf(each) : each.text.trim() || (each.href ?? ""),
    );
    attributes.set(
      name,
      values.length === 1 ? values[0] : values.every((value) => typeof value === "string") ? values.join("\n") : values,
    );
  }
  return attributes;
}

class ItemSplitter implements Splitter<Element[]> {
  readonly heldCharacters = 0;
  readonly #parser = new Parser();
  readonly #name: string;
  /** From the item down. */
  readonly #open: Element[] = [];
  #items: Element[] = [];
  #count = 0;
  #depth = 0;
  #sinceItem = 0;

  constructor(fileName: string) {
    this.#name = fileName;
    const addText = (text: string): void => {
      const element = this.#open.at(-1);
      if (element) element.text += text;
    };
    this.#parser
      .on("openTag", (name, attributes) => {
        if (++this.#depth > MAX_DEPTH) throw this.#damaged("it is nested too deeply");
        if (this.#open.length === 0 && name !== "item" && name !== "entry") return;
        const href = name === "link" ? (attributes() as Record<string, string>).href : undefined;
        const element = { name, text: "", href: href && decodeXML(href), children: [] };
        this.#open.at(-1)?.children.push(element);
        this.#open.push(element);
      })
      .on("closeTag", () => {
        this.#depth--;
        const element = this.#open.pop();
        if (!element || this.#open.length > 0) return;
        this.#items.push(element);
        [this.#count, this.#sinceItem] = [this.#count + 1, 0];
      })
      .on("text", (text) => addText(text.includes("&") ? decodeXML(text) : text))
      .on("cdata", addText)
      .on("error", ({ message }) => {
        throw this.#damaged(message);
      });
  }

  feed(piece: string, isLast: boolean): void {
    this.#sinceItem += piece.length;
    if (this.#sinceItem > MAX_ROW_CHARACTERS) throw rowTooLarge(`${this.#name} item ${this.#count + 1}`);
    this.#parser.write(piece);
    if (!isLast) return;
    this.#parser.end();
    if (this.#depth !== 0) throw this.#damaged("it ends before its last tag");
  }

  take(): Element[] {
    const items = this.#items;
    this.#items = [];
    return items;
  }

  #damaged(reason: string): RowmillError {
    return new RowmillError(
      "damaged_file",
      `${this.#name} is cut short or is not valid XML after ${plural(this.#count, "item")} (${reason}). Export it again.`,
    );
  }
}
