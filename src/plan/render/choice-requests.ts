import { CHOICE_FIELD, menuSchema } from "../../answers/choice-answer.ts";
import { choiceLines, faultOfLines } from "../../definition/choices/choice-lines.ts";
import {
  allMenus,
  BRANCH_MARK,
  charactersOf,
  firstMenu,
  fitsEnum,
  type Menu,
} from "../../definition/choices/choice-menus.ts";
import type { Step } from "../../definition/job-schema.ts";
import { excerpt } from "../../definition/template-error.ts";
import type { JsonObject } from "../../json/json.ts";
import { formatCount } from "../../problems/format-amounts.ts";
import type { Findings } from "../../problems/problem.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import type { Compiled, ReadyRequest, SharedPrefix, StepValues } from "../../providers/adapter.ts";
import { holdsTemplate } from "../../providers/requests/from-row.ts";
import { systemPrefix } from "./shared-prefix.ts";

/** The first round's request, or the one after the branch whose text is `chosen`. */
type ChoiceRequests = (
  values: StepValues,
  findings: Findings,
  chosen?: string,
) => Pick<ReadyRequest, "body" | "schema"> & { values: StepValues; prefix: SharedPrefix | undefined };

/** All of a round that no row changes. */
interface Round {
  /** The start of the system text. */
  prefix: string;
  cached: SharedPrefix | undefined;
  /** For the provider. */
  answerSchema: JsonObject;
  /** For the judge. */
  schema: JsonObject;
}

/** About 125,000 tokens, in every row's request. */
const MAX_MENU_CHARACTERS = 500_000;
const LONG_MENU_CHARACTERS = 40_000;
/** OpenAI's strict mode refuses a quote or a line break in an enum, so nothing that JSON escapes is put in one. */
const ESCAPED = /["\\\p{Cc}]/u;
const AS_PATHS = "Write the lines as paths, such as Tools > Saws, with at most 100 under each.";

/** Returns nothing, after reporting why, when the step's list cannot be chosen from. */
export function choiceRequests(
  step: Step,
  list: string[],
  compiled: Compiled,
  cacheTokens: number,
  findings: Findings,
): ChoiceRequests | undefined {
  const first = firstMenu(list);
  const fault = faultOf(step, list, first);
  if (fault) findings.problem("invalid_choices", fault, "choose_from");
  if (fault || !first) return undefined;
  warnOfLongMenu(first, findings);

  // A system text that is the same for all rows goes first, and is cached with the list.
  const isSystemShared = !holdsTemplate(step.system);
  const branches = allMenus(first).flatMap(({ choices }) => choices.filter(({ next }) => next));
  const menus = new Map<string | undefined, Menu | undefined>(branches.map(({ text, next }) => [text, next]));
  const rounds = new Map<Menu, Round>();
  return (values, rowFindings, chosen) => {
    const menu = chosen === undefined ? first : menus.get(chosen);
    if (!menu) throw new RowmillError("not_a_choice", `${excerpt(chosen ?? "")} is no branch of choose_from.`);
    const round = rounds.get(menu) ?? roundOf(menu, isSystemShared ? step.system : undefined, cacheTokens);
    rounds.set(menu, round);
    const { prefix, cached, answerSchema, schema } = round;
    const rest = isSystemShared || !values.system?.trim() ? undefined : values.system;
    const system = rest === undefined ? prefix : `${prefix}\n\n${rest}`;
    const asked = { ...values, system, schema: answerSchema };
    return { body: compiled.body(asked, rowFindings), schema, values: asked, prefix: cached };
  };
}

/** A step with as much of its list as one request holds, for judging a request's size. */
export function withFirstMenuOnly(step: Step): Step {
  const menu = step.choose_from && firstMenu(step.choose_from);
  return { ...step, choose_from: menu?.choices.map(({ label }) => label) };
}

function faultOf(step: Step, list: string[], first: Menu | undefined): string | undefined {
  if (step.schema) return "A step has choose_from or schema, not both. Give the other fields a step of their own.";
  if (!first) return faultOfLines(choiceLines(list));
  const longest = longestMenu(first);
  if (charactersOf(longest) <= MAX_MENU_CHARACTERS) return undefined;
  return `${sizeOf(longest)}, and the limit is ${formatCount(MAX_MENU_CHARACTERS)}. ${AS_PATHS}`;
}

function warnOfLongMenu(first: Menu, findings: Findings): void {
  const longest = longestMenu(first);
  const isUnderestimated = !fitsEnum(longest) && charactersOf(longest) > 2 * charactersOf(first);
  if (!isUnderestimated && charactersOf(longest) <= LONG_MENU_CHARACTERS) return;
  const effect = isUnderestimated ? "more than the estimate allows for" : "which every such request pays for";
  findings.warning("long_choices", `${sizeOf(longest)}, ${effect}. ${AS_PATHS}`, "choose_from");
}

function longestMenu(first: Menu): Menu {
  const sized = allMenus(first).map((menu) => ({ menu, characters: charactersOf(menu) }));
  return sized.reduce((one, other) => (other.characters > one.characters ? other : one)).menu;
}

function sizeOf(menu: Menu): string {
  const [count, characters] = [menu.choices.length, charactersOf(menu)].map(formatCount);
  return `choose_from puts ${count} lines${menu.path && ` under ${excerpt(menu.path)}`} in one request. That is ${characters} characters`;
}

/** These words are fingerprinted, and the simulator finds a list by those that introduce it. */
function roundOf(menu: Menu, sharedSystem: string | undefined, cacheTokens: number): Round {
  const labels = menu.choices.map(({ label }) => label);
  const holdsList = !fitsEnum(menu) || labels.some((label) => ESCAPED.test(label));
  const told = [
    `Give as "${CHOICE_FIELD}" the one option that fits best. Prefer a specific option to a general one.`,
    menu.path && `The options are those within: ${menu.path}`,
    menu.choices.some(({ next }) => next) &&
      `An option that ends in "${BRANCH_MARK.trim()}" stands for that group and everything in it.`,
    holdsList && `Copy exactly one of these ${labels.length} lines:\n${labels.join("\n")}`,
  ];
  const field = { type: "string", ...(!holdsList && { enum: labels }) };
  const prefix = [sharedSystem?.trim(), told.filter(Boolean).join("\n")].filter(Boolean).join("\n\n");
  return {
    prefix,
    cached: systemPrefix(prefix, cacheTokens),
    answerSchema: { type: "object", properties: { [CHOICE_FIELD]: field } },
    schema: menuSchema(menu),
  };
}
