// Builds the package into dist/, or into ROWMILL_DIST.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { build } from "tsdown";
import { build as buildPage } from "vite";

const outDir = process.env.ROWMILL_DIST ?? "dist";

// A file takes up to a millisecond to load, however small, and these libraries are hundreds of files. None of them
// touches the network: undici and hono stay outside, so that their security fixes reach users with no release of ours.
const BUNDLED = [
  ...["kysely", "commander", "iconv-lite", "fastest-levenshtein", "image-meta", "tokenx"],
  // The others must see the same copy of zod.
  ...["zod", "@hono/zod-openapi", "@hono/zod-validator", "@asteasolutions/zod-to-openapi", "openapi3-ts"],
];
const LOADED_ON_DEMAND =
  /\/(src\/(cli|server|simulator)|xlsx|postgres|node_modules(?!\/(kysely|fastest-|image-meta|tokenx)))\/|\.d\.ts$/;

/** Whether a module, and all that it imports, is ours or light enough for every command to load. */
function isCommon(id, graph, seen = new Set()) {
  if (seen.has(id) || id.startsWith("node:") || id.startsWith("\0")) return true;
  seen.add(id);
  if (!isAbsolute(id) || LOADED_ON_DEMAND.test(`/${relative(".", id).replaceAll(sep, "/")}`)) return false;
  const { isEntry, importedIds } = graph.getModuleInfo(id);
  return !isEntry && importedIds.every((next) => isCommon(next, graph, seen));
}

/** zod-openapi takes all of zod, and with it messages in every language, which nearly every command would then load. */
const englishZod = {
  name: "english-zod",
  load: (id) => (/zod.v4.locales.index\.js$/.test(id) ? 'export { default as en } from "./en.js";' : null),
};

await build({
  config: false,
  entry: {
    index: "src/index.ts",
    cli: "src/cli/main.ts",
    thread: "src/thread.ts",
    background: "src/server/background/background.ts",
  },
  platform: "node",
  target: "node20",
  fixedExtension: false,
  outDir,
  deps: {
    alwaysBundle: (id, importer) => id === "zod" && !importer?.endsWith(".d.ts"),
    onlyBundle: BUNDLED,
  },
  plugins: [englishZod],
  // Each thread holds the source that it loads. Lines and the names of functions stay, for stack traces and profiles.
  minify: { compress: false, mangle: { keepNames: true }, codegen: { removeWhitespace: false } },
  // Split by who imports it, as the rest is, our common code would be another hundred files.
  outputOptions: {
    comments: { jsdoc: false },
    codeSplitting: {
      groups: [
        // The tasks of src/thread.ts and what they import, which is all that the second thread loads.
        { name: "tasks", test: /src.(plan.render.plan-chunk|engine.collect.read-answers)\.ts$/, priority: 1 },
        { name: (id, graph) => (isCommon(id, graph) ? "common" : null) },
      ],
    },
  },
  dts: !process.argv.includes("--no-types"),
  logLevel: "warn",
});

const IN_THE_PAGE = [
  ...[
    "preact",
    "ag-grid-community",
    "ag-stack",
    "style-mod",
    "crelt",
    "@marijn/find-cluster-break",
    "@lezer/common",
    "@lezer/highlight",
  ],
  ...["view", "state", "autocomplete", "commands", "language"].map((name) => `@codemirror/${name}`),
];
const licences = [...BUNDLED, ...IN_THE_PAGE].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((each) => /^licen[cs]e/i.test(each));
  const { license, author } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
  const text = file
    ? readFileSync(`node_modules/${name}/${file}`, "utf8")
    : `${license}, by ${author ?? "its authors"}\n`;
  return `# ${name}\n\n${text}`;
});
writeFileSync(`${outDir}/LICENSES`, licences.join("\n"));

await buildPage({
  configFile: false,
  root: "src/web",
  base: "./",
  build: {
    outDir: resolve(outDir, "web"),
    emptyOutDir: true,
    assetsInlineLimit: 0,
    modulePreload: false,
    chunkSizeWarningLimit: 1500,
  },
  logLevel: "warn",
});
