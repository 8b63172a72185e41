import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { QUICK, workshop } from "../support/rowmill.ts";

/** The words of each command in a shell block. It knows single quotes and continued lines, and no other syntax. */
const commandsIn = (block: string) =>
  block
    .replaceAll("\\\n", "")
    .trim()
    .split("\n")
    .map((line) => [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word));

const blocksIn = (section: string) =>
  [...section.matchAll(/^```([^\n]*)\n(.*?)^```$/gms)].map(([, info = "", body = ""]) => ({ info, body }));

/**
 * Follows a page as its reader would, against the simulator. What a fenced block is for is in its opening line:
 *
 * - `csv file=NAME`, in any language, is saved under that name.
 * - `sh` is run, and must hold only `rowmill` commands.
 * - `text` must be whole lines, in a row, of what the last command printed.
 * - Any other, such as `sh manual`, is left to the reader.
 */
export async function openGuide(page: string) {
  const shop = await workshop();
  const sections = readFileSync(page, "utf8").split(/^#{1,2} /m);
  const followed = new Set<string>();
  const write = (name: string, text: string) => writeFileSync(join(shop.folder, name), text);

  /** Gives each command's exit code, and how many requests the simulator billed for the section. */
  async function follow(heading: string) {
    const section = sections.find((each) => each.startsWith(`${heading}\n`));
    if (!section) throw new Error(`${page} has no heading "${heading}".`);
    followed.add(section);
    const before = shop.simulator.bill().requests;
    const exits: (number | null)[] = [];
    let printed: string[] = [];
    for (const { info, body } of blocksIn(section)) {
      const [, name] = / file=(\S+)/.exec(info) ?? [];
      if (name) write(name, body);
      if (info === "text") expect(printed.map((text) => `\n${text}`).join(""), heading).toContain(`\n${body}`);
      if (info !== "sh") continue;
      for (const [program, ...args] of commandsIn(body)) {
        expect(program).toBe("rowmill");
        const waits = args[0] === "run" || args[0] === "retry";
        const { code, stdout, stderr } = await shop.rowmill(...args, ...(waits ? QUICK : []));
        exits.push(code);
        printed = [stderr, stdout];
      }
    }
    return { exits, billed: shop.simulator.bill().requests - before };
  }

  /** The headings of the sections that have commands and have not been followed. */
  const notFollowed = () =>
    sections
      .filter((section) => !followed.has(section) && blocksIn(section).some(({ info }) => info === "sh"))
      .map((section) => section.split("\n")[0]);

  return { ...shop, write, follow, notFollowed };
}
