import { createRequire } from "node:module";
import type { Context, FilterImplOptions, Liquid, Operators } from "liquidjs";
import { isJsonObject, type Json, JsonText } from "../../json/json.ts";
import { stringifyJson } from "../../json/stringify-json.ts";
import { booleanOf } from "../typed-text.ts";
import { arithmeticFilters } from "./arithmetic.ts";
import { rowsWith } from "./constants.ts";
import { DATE_FILTERS } from "./date-filters.ts";
import { stripHtml } from "./strip-html.ts";
import { asBoolean, asDate, asJson, asNumber, isBlank, numberIn, textOf } from "./values.ts";

type Library = typeof import("liquidjs");
type Filter = Extract<FilterImplOptions, (...values: never[]) => unknown>;
type FilterScope = ThisParameterType<Filter>;
type Comparison = (left: unknown, right: unknown, context: unknown) => boolean;

export interface Engine {
  library: Library;
  CellContext: typeof Context;
  liquid: Liquid;
}

const LIST_FILTER =
  /^(array_to_sentence_string|compact|concat|find|find_index|group_by|has|join|map|pop|push|raw|reject|reverse|shift|size|slice|sort|sort_natural|uniq|unshift|where)$/;

let engine: Engine | undefined;

/** Liquid, set up for cells. It is loaded on first use, which a job of plain `{{Column}}`s never makes. */
export function liquidEngine(): Engine {
  if (engine) return engine;
  const library = createRequire(import.meta.url)("liquidjs") as Library;
  const liquid = new library.Liquid({
    strictFilters: true,
    ownPropertyOnly: true,
    templates: {},
    operators: cellOperators(library.defaultOperators),
    outputEscape: print as (value: unknown) => string,
  });
  for (const [name, options] of Object.entries({ ...liquid.filters, ...DATE_FILTERS })) {
    // The `_exp` filters run their argument as Liquid, and that argument could be a cell.
    if (name.endsWith("_exp") || name === "sample") delete liquid.filters[name];
    else liquid.registerFilter(name, forCells(name, typeof options === "function" ? options : options.handler));
  }
  for (const name of ["where", "find"]) {
    const search = liquid.filters[name] as Filter;
    // Liquid's own would go through all of a var's table for every row.
    liquid.registerFilter(name, function (this: FilterScope, list: unknown, ...test: unknown[]): unknown {
      const rows = test.length === 2 ? rowsWith(list, test[0], test[1]) : undefined;
      return rows ? (name === "find" ? rows[0] : rows) : search.call(this, list, ...test);
    });
  }
  const arithmetic = arithmeticFilters();
  for (const [name, filter] of Object.entries(arithmetic)) liquid.registerFilter(name, filter);
  liquid.registerFilter("sum", (list: unknown, field?: unknown) =>
    [list ?? []].flat().reduce((sum: unknown, item: unknown) => {
      const addend = field !== undefined && isJsonObject(item) ? item[textOf(field)] : item;
      return arithmetic.plus?.(sum, numberIn(addend) ?? 0);
    }, 0),
  );
  liquid.registerFilter("number", asNumber);
  liquid.registerFilter("boolean", asBoolean);
  liquid.registerFilter("parse_json", asJson);
  // Liquid's own would turn a "no" into the default, and halve an emoji.
  liquid.registerFilter("default", (value: unknown, fallback: unknown) => (isEmpty(value) ? fallback : value));
  liquid.registerFilter("first", (value: unknown) => itemsOf(value)[0]);
  liquid.registerFilter("last", (value: unknown) => itemsOf(value).at(-1));
  liquid.registerFilter("json", (value: Json | undefined) => stringifyJson(value ?? ""));
  liquid.registerFilter("strip_html", function (this: FilterScope, value: unknown): string {
    return stripHtml(print.call(this, value));
  });
  engine = { library, liquid, CellContext: cellContext(library) };
  return engine;
}

function cellContext(library: Library): typeof Context {
  return class extends library.Context {
    /** A dot reaches into text that is JSON, and an object's `size` is its own field and never a count of its keys. */
    override readProperty(...[owner, key]: Parameters<Context["readProperty"]>): unknown {
      const text: unknown = owner;
      const isJson = typeof text === "string" && (key !== "size" || text.trimStart().startsWith("{"));
      const holder = isJson ? asJson(text) : owner;
      if (key === "size" && isJsonObject(holder)) return holder.size;
      return super.readProperty(holder as object, key);
    }
  };
}

function print(this: FilterScope, value: unknown): string {
  const text = textOf(value);
  this.context.memoryLimit.use(text.length);
  return text;
}

/** Liquid's own filter, behind a check of its input: it would take an object for "[object Object]". */
function forCells(name: string, filter: Filter): Filter {
  if (LIST_FILTER.test(name)) return filter;
  const input = name.startsWith("date") ? asDate : scalar;
  return function (this: FilterScope, value: unknown, ...rest: unknown[]): unknown {
    return filter.call(this, input(value), ...rest.map(scalar));
  };
}

function isEmpty(value: unknown): boolean {
  return Array.isArray(value) ? value.length === 0 : isBlank(value);
}

function itemsOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : Array.from(textOf(value));
}

function scalar(value: unknown): unknown {
  return typeof value === "object" ? textOf(value) : value;
}

/** Cells are text, and Liquid alone holds that "9" > "10" and that "0" is not 0. */
function cellOperators(standard: Operators): Operators {
  const operators = { ...standard };
  for (const name of ["==", "!="]) {
    const compare = standard[name] as Comparison;
    operators[name] = (left: unknown, right: unknown, context: unknown) =>
      compare(typedLike(left, right), typedLike(right, left), context);
  }
  for (const name of ["<", "<=", ">", ">="]) {
    const compare = standard[name] as Comparison;
    operators[name] = (left: unknown, right: unknown, context: unknown) => {
      if (isBlank(left) || isBlank(right)) return false;
      const numeric = [left, right].some((side) => typeof side === "number");
      const [first, second] = [left, right].map((side) => (numeric ? asNumber(side) : numberIn(side)));
      if (first === undefined || second === undefined) return compare(left, right, context);
      return compare(Number(scalar(first)), Number(scalar(second)), context);
    };
  }
  return operators;
}

function typedLike(value: unknown, other: unknown): unknown {
  const plain = value instanceof JsonText ? value.text : (value ?? (other?.valueOf() === "" ? "" : value));
  if (typeof plain !== "string") return plain;
  if (typeof other === "number") return numberIn(plain) ?? plain;
  return typeof other === "boolean" ? (booleanOf(plain) ?? plain) : plain;
}
