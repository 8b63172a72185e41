// Fails if a source file imports from a folder above its own.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** Lowest first. A part may import from those before it. docs/architecture.md has the same order. */
const ORDER = [
  ...["problems", "json", "threads", "memory", "connectors/formats", "definition", "http", "blobs"],
  ...["media", "providers", "ledger"],
  ...[
    "connectors/bubble",
    "connectors/sources",
    "connectors/sinks",
    "init",
    "answers",
    "cost/prices.ts",
    "plan",
    "cells",
    "cost",
  ],
  ...["engine", "thread.ts", "jobs", "server", "index.ts", "cli"],
];
/** These import nothing else of ours: the simulator so that it cannot share an adapter's mistakes, the page so that it speaks HTTP alone. */
const APART = ["simulator", "web"];
/** The page takes its types from the API's, and these leave nothing in its bundle. */
const MAY_IMPORT_ANY_TYPE = ["web"];
const TYPE_IMPORT = /^import type [^;]*;/gm;
const MAY_USE_SIMULATOR = ["jobs", "index.ts", "cli"];

function partOf(file) {
  const [folder, inner] = file.split(sep);
  return ORDER.includes(`${folder}/${inner}`) ? `${folder}/${inner}` : folder;
}

const root = process.argv[2] ?? "src";
const faults = [];
for (const file of readdirSync(root, { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  const from = partOf(file);
  if (!ORDER.includes(from) && !APART.includes(from)) faults.push(`${file}: "${from}" has no place in the order`);
  const source = readFileSync(join(root, file), "utf8");
  const judged = MAY_IMPORT_ANY_TYPE.includes(from) ? source.replace(TYPE_IMPORT, "") : source;
  for (const [, path] of judged.matchAll(/(?:from|import)\s*\(?\s*"(\.[^"]+)"/g)) {
    const to = partOf(relative(root, join(root, dirname(file), path)));
    if (to === from || to === "..") continue;
    const isBelow = ORDER.includes(to) && ORDER.indexOf(to) < ORDER.indexOf(from);
    if (!isBelow && !(to === "simulator" && MAY_USE_SIMULATOR.includes(from))) faults.push(`${file} imports ${path}`);
  }
}
if (faults.length > 0) {
  console.error(`Imports must go downwards:\n${faults.join("\n")}`);
  process.exitCode = 1;
}
