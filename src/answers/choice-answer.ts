import type { Menu } from "../definition/choices/choice-menus.ts";
import { pathPrefix } from "../definition/choices/path-tree.ts";
import { normalText } from "../definition/normal-text.ts";
import { isJsonObject, type JsonObject } from "../json/json.ts";

/** The one field of the JSON that the model is asked for. */
export const CHOICE_FIELD = "choice";

/**
 * A stored format: what stands in a plan for the schema of a request that offers a menu. In a choice's text, `USUAL`
 * stands for the prefix and the label, which keeps all the menus of a tree well under the size of its list.
 */
type StoredMenu = { prefix: string; choices: [label: string, text: string, isBranch?: true][] };
const MENU_KEY = "$rowmillMenu";
/** No line holds one. */
const USUAL = "\n";
const QUOTED = /^(?:"(.*)"|'(.*)'|`(.*)`|[“„](.*)[”“]|‘(.*)’|«(.*)»)$/s;

export interface Chosen {
  text: string;
  isBranch: boolean;
}

interface Lookup {
  exact: Map<string, Chosen>;
  /** Holds nothing for a spelling that several labels share. */
  folded: Map<string, Chosen | undefined>;
  /** Whole answers that have been met. Every command reads each cell's, and a model spells a choice in few ways. */
  met: Map<string, Chosen>;
}

const lookups = new WeakMap<JsonObject, Lookup>();

export function menuSchema(menu: Menu): JsonObject {
  const prefix = pathPrefix(menu);
  const choices = menu.choices.map(({ label, text, next }) => {
    const short = text.replace(prefix + label, USUAL);
    return next ? [label, short, true] : [label, short];
  });
  return { [MENU_KEY]: { prefix, choices } };
}

export function isMenuSchema(schema: JsonObject | undefined): schema is JsonObject & { [MENU_KEY]: StoredMenu } {
  const menu = schema?.[MENU_KEY];
  return isJsonObject(menu) && Array.isArray(menu.choices);
}

/** The same question of a schema's JSON. */
export function isMenuSchemaText(json: string): boolean {
  return json.startsWith(`{"${MENU_KEY}":`);
}

/** What an answer names. A host that does not hold its model to a schema may give it bare. */
export function namedIn(answer: string): string {
  try {
    const named = JSON.parse(answer)?.[CHOICE_FIELD];
    return typeof named === "string" ? named : answer;
  } catch {
    return answer;
  }
}

/** The choice that an answer can only mean. Anthropic documents that even an enum's value may come back in another case. */
export function chosenIn(answer: string, schema: JsonObject & { [MENU_KEY]: StoredMenu }): Chosen | undefined {
  let lookup = lookups.get(schema);
  if (!lookup) {
    lookup = lookupOf(schema[MENU_KEY]);
    lookups.set(schema, lookup);
  }
  const met = lookup.met.get(answer);
  if (met) return met;
  const named = namedIn(answer);
  const trimmed = named.trim();
  const unquoted = QUOTED.exec(trimmed)?.slice(1).join("").trim() ?? trimmed;
  for (const spelling of [named, trimmed, unquoted]) {
    const chosen = lookup.exact.get(spelling) ?? lookup.folded.get(fold(spelling));
    if (chosen && lookup.met.size < 4 * lookup.exact.size) lookup.met.set(answer, chosen);
    if (chosen) return chosen;
  }
  return undefined;
}

function lookupOf({ prefix, choices }: StoredMenu): Lookup {
  const lookup: Lookup = { exact: new Map(), folded: new Map(), met: new Map() };
  for (const [label, short, isBranch = false] of choices) {
    const chosen = { text: short.replace(USUAL, () => prefix + label), isBranch };
    const folded = fold(label);
    lookup.exact.set(label, chosen);
    lookup.folded.set(folded, lookup.folded.has(folded) ? undefined : chosen);
  }
  return lookup;
}

function fold(text: string): string {
  return normalText(text).trim().toLowerCase();
}
