import { PATH_SEPARATOR } from "./choice-lines.ts";

export interface PathNode {
  /** "A > B", or "" for the root. */
  path: string;
  /** The lines that end here: none for a node that only leads on, and several where ids alone tell them apart. */
  lines: string[];
  children: Map<string, PathNode>;
  /** Here and below. */
  lineCount: number;
}

/** Google's "123 - A > B", and Shopify's "gid://shopify/TaxonomyCategory/ap-1   : A > B". */
const ID = /^(?:\d+ - |gid:\/\/\S+ *: )/;

export function pathTree(lines: string[]): PathNode {
  // Only when every line has one, since "3 - 6 months" is a name.
  const hasIds = lines.every((line) => ID.test(line));
  const root = nodeAt("");
  for (const line of lines) {
    let node = root;
    node.lineCount++;
    const names = (hasIds ? line.replace(ID, "") : line).split(PATH_SEPARATOR).map((name) => name.trim());
    for (const name of names.filter((each) => each !== "")) {
      const child = node.children.get(name) ?? nodeAt(pathPrefix(node) + name);
      node.children.set(name, child);
      node = child;
      node.lineCount++;
    }
    node.lines.push(line);
  }
  return root;
}

/** What the paths below a node start with. */
export function pathPrefix({ path }: Pick<PathNode, "path">): string {
  return path && path + PATH_SEPARATOR;
}

function nodeAt(path: string): PathNode {
  return { path, lines: [], children: new Map(), lineCount: 0 };
}
