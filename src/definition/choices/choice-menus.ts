import { choiceLines, faultOfLines, PATH_SEPARATOR } from "./choice-lines.ts";
import { type PathNode, pathPrefix, pathTree } from "./path-tree.ts";

/** What one request offers. Labels are sent and so fingerprinted: a change to how menus are cut is a stored format's. */
export interface Menu {
  /** The branch that was chosen before, or "" in the first round. */
  path: string;
  choices: Choice[];
}

export interface Choice {
  /** What the model sees, and answers with. No two in a menu are equal. */
  label: string;
  /** A line of the list. For a branch, a text that is no line and no other branch's. */
  text: string;
  /** For a branch, the next round. */
  next?: Menu;
}

/**
 * The largest enum that is sent, whatever the provider. OpenAI's guide to Structured Outputs allows 1,000 values, and
 * Azure's errors name 500. Anthropic and Gemini give no number and refuse a schema that is too complex, so this is low.
 */
const MAX_ENUM_VALUES = 120;
const MAX_ENUM_CHARACTERS = 5000;
/** Each round is a batch, which may take a day. */
const MAX_ROUNDS = 3;
/** The smallest of these that all of a tree's menus fit in is used, which makes the rounds about equal. */
const MENU_CHARACTERS = [600, 800, 1000, 1250, 1600, 2000, 2500, 3200, 4000, MAX_ENUM_CHARACTERS];
export const BRANCH_MARK = `${PATH_SEPARATOR}...`;

const known = new WeakMap<string[], Menu | undefined>();

/** The first round of a `choose_from`, which leads to all others. Nothing for a list that has a `faultOfLines`. */
export function firstMenu(list: string[]): Menu | undefined {
  if (!known.has(list)) {
    const lines = choiceLines(list);
    known.set(list, faultOfLines(lines) ? undefined : menuOfLines(lines));
  }
  return known.get(list);
}

/** A menu and all that it leads to. */
export function allMenus(menu: Menu): Menu[] {
  return [menu, ...menu.choices.flatMap(({ next }) => (next ? allMenus(next) : []))];
}

/** The most requests that one cell can need. */
export function roundsOf(menu: Menu): number {
  return dearestDescent(menu, () => 1);
}

export function charactersOf({ choices }: Menu): number {
  return choices.reduce((sum, { label }) => sum + label.length, 0);
}

export function fitsEnum(menu: Menu, maxCharacters = MAX_ENUM_CHARACTERS): boolean {
  return menu.choices.length <= MAX_ENUM_VALUES && charactersOf(menu) <= maxCharacters;
}

function menuOfLines(lines: string[]): Menu {
  const flat = { path: "", choices: lines.map((line) => ({ label: line, text: line })) };
  if (fitsEnum(flat) || !lines.some((line) => line.includes(PATH_SEPARATOR))) return flat;
  const tree = evenMenus(pathTree(lines), lines);
  // A list with only a few paths, or with nearly all lines in one branch, gains too little for a second batch.
  return dearestDescent(tree, charactersOf) <= charactersOf(flat) / 2 ? tree : flat;
}

function dearestDescent(menu: Menu, costOf: (menu: Menu) => number): number {
  const later = menu.choices.reduce((most, { next }) => Math.max(most, next ? dearestDescent(next, costOf) : 0), 0);
  return costOf(menu) + later;
}

/** The fewest rounds, and then the smallest menus. If some node is too wide for any, that node's menu is just longer. */
function evenMenus(root: PathNode, lines: string[]): Menu {
  for (let rounds = 2; rounds <= MAX_ROUNDS; rounds++) {
    for (const maxCharacters of MENU_CHARACTERS) {
      const first = menuAt(root, rounds, { maxCharacters, texts: new Set(lines), mustFit: true });
      if (first) return first;
    }
  }
  return menuAt(root, MAX_ROUNDS, {
    maxCharacters: MAX_ENUM_CHARACTERS,
    texts: new Set(lines),
    mustFit: false,
  }) as Menu;
}

interface Cutting {
  maxCharacters: number;
  /** Of all lines, and of the branches so far. */
  texts: Set<string>;
  /** Whether to give up at the first menu that is too large. */
  mustFit: boolean;
}

/** A choice while its menu is being cut. */
interface Draft extends Choice {
  branch?: PathNode;
}

function menuAt(node: PathNode, roundsLeft: number, cutting: Cutting): Menu | undefined {
  const { maxCharacters, texts, mustFit } = cutting;
  const drafts = roundsLeft === 1 ? linesBelow(node, node) : openedWhileFitting(node, maxCharacters);
  if (mustFit && !fitsEnum({ path: node.path, choices: drafts }, maxCharacters)) return undefined;
  const labels = new Set<string>();
  const choices: Choice[] = [];
  for (const { label: wanted, text, branch } of drafts) {
    const label = claim(wanted, labels);
    const next = branch && menuAt(branch, roundsLeft - 1, cutting);
    if (branch && !next) return undefined;
    choices.push(next ? { label, text: claim(text, texts), next } : { label, text });
  }
  return { path: node.path, choices };
}

/** Starts from a node's children, and puts the children of the largest branches in their place while there is room. */
function openedWhileFitting(top: PathNode, maxCharacters: number): Draft[] {
  let choices = opened(top, top);
  const tried = new Set<PathNode>();
  const fits = (drafts: Draft[]): boolean => fitsEnum({ path: top.path, choices: drafts }, maxCharacters);
  // A round with one choice would ask nothing.
  while (choices.length === 1 || fits(choices)) {
    const untried = choices.flatMap(({ branch }) => (branch && !tried.has(branch) ? branch : []));
    const [largest] = untried.sort((one, other) => other.lineCount - one.lineCount);
    if (!largest) break;
    tried.add(largest);
    const wider = choices.flatMap((choice) => (choice.branch === largest ? opened(largest, top) : choice));
    if (choices.length === 1 || fits(wider)) choices = wider;
  }
  return choices;
}

/** A node's own lines and a choice for each child, labelled for the menu of `top`. */
function opened(node: PathNode, top: PathNode): Draft[] {
  const children = [...node.children.values()].flatMap((child): Draft[] =>
    child.lineCount === 1 || child.children.size === 0
      ? linesBelow(child, top)
      : [{ label: labelOf(child, top) + BRANCH_MARK, text: child.path + BRANCH_MARK, branch: child }],
  );
  return [...ownLines(node, top), ...children];
}

function linesBelow(node: PathNode, top: PathNode): Draft[] {
  return [...ownLines(node, top), ...[...node.children.values()].flatMap((child) => linesBelow(child, top))];
}

function ownLines(node: PathNode, top: PathNode): Draft[] {
  return node.lines.map((text) => ({ label: node.lines.length > 1 ? text : labelOf(node, top), text }));
}

/** A path less what all of the menu shares. The menu's own node is how the model stops there. */
function labelOf(node: PathNode, top: PathNode): string {
  if (node !== top) return node.path.slice(pathPrefix(top).length);
  return `${node.path.split(PATH_SEPARATOR).at(-1)} (in general)`;
}

/** Adds a text to `taken`, with stars after it if it is there already. */
function claim(text: string, taken: Set<string>): string {
  if (taken.has(text)) return claim(`${text}*`, taken);
  taken.add(text);
  return text;
}
