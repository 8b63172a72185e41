import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { answerFor } from "../src/simulator/answers/answer-for.ts";
import { CLI } from "./support/rowmill.ts";
import { scratch } from "./support/scratch.ts";

const read = (path: string) => readFileSync(path, "utf8");
const PAGES = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const SOURCE = readdirSync("src", { recursive: true })
  .map(String)
  .filter((name) => name.endsWith(".ts") && !/^(simulator|web)/.test(name))
  .map((name) => read(join("src", name)))
  .join("\n");

/** A string where a code is given: under `code` or `reason`, or as an argument of what reports one. */
const CODE =
  /(?:\b(?:code|reason):\s*|(?:Error|[pP]roblem\w*|warning|blocked|hold\w*)\(\s*(?:\d+,\s*|change,\s*[\w.]+,\s*)?|recordEvent\(\s*change,\s*[\w.]+,\s*|notDone\(\s*"\w+",\s*)"([a-z][a-z0-9_]*)"/g;

test("the table of errors has every code in the source, and no other", () => {
  const cells = read("docs/errors.md")
    .split("\n")
    .map((line) => line.split("|")[2] ?? "");
  const listed = [...cells.join().matchAll(/`(\w+)`/g)].map(([, code]) => code);
  const used = new Set([...SOURCE.matchAll(CODE)].map(([, code]) => code));
  expect(used.size).toBeGreaterThan(150);
  expect([...used].filter((code) => !listed.includes(code))).toEqual([]);
  expect(listed.filter((code) => !new RegExp(`"${code}[":]`).test(SOURCE))).toEqual([]);
});

test("every link between pages leads to a page and a heading", () => {
  const anchors = (page: string) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchors(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the architecture page names every folder of the source", () => {
  const folders = readdirSync("src", { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? entry.name : [],
  );
  expect(folders.filter((name) => !read("docs/architecture.md").includes(`\`${name}/\``))).toEqual([]);
});

test("the library's example runs as it is written", () => {
  const entry = pathToFileURL(join(dirname(CLI), "index.js")).href;
  const example =
    /```js\n(.*?)```/s.exec(read("docs/library.md"))?.[1]?.replace('"rowmill"', JSON.stringify(entry)) ?? "";
  const printed = execFileSync(process.execPath, ["example.mjs"], {
    cwd: scratch({ "example.mjs": example }),
    env: {},
    encoding: "utf8",
  });
  expect(printed).toContain(`finished 2\nA-1 ${answerFor("Write a shop title for Oak side table")}\n`);
});
