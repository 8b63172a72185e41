import { execFile, execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { CLI, workshop } from "../support/rowmill.ts";

const TYPES = `
import { type Job, mapRows, results, run, type Step } from "rowmill";
import { z } from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
interface Product { sku: string; name: string; brand: string; stock: number }
declare const products: Product[];
const schema = z.object({ title: z.string(), tags: z.array(z.string()), size: z.number().optional() });

const [first] = await mapRows(products, { model: "m", prompt: (row) => row.name, schema, checks: [(answer, row) => answer.title !== row.name] }, { name: "a" });
if (first?.status === "done") true satisfies Same<typeof first.answer, { title: string; tags: string[]; size?: number | null | undefined }>;
const [plain] = await mapRows(products, { model: "m", prompt: "{{name}}" }, { name: "a", key: "sku" });
true satisfies Same<NonNullable<typeof plain>["answer"], string | undefined>;
// @ts-expect-error A product has no title.
await mapRows(products, { model: "m", prompt: (row) => row.title }, { name: "a" });
// @ts-expect-error Nor an id.
await mapRows(products, { model: "m" }, { name: "a", key: "id" });

const job = {
  steps: {
    copy: { model: "m", prompt: (row) => row.name, schema },
    pasted: { model: "m", schema: z.toJSONSchema(schema) },
    vector: { kind: "embedding", model: "m" },
    local: { for_each: { lang: ["de"] }, model: "m" },
  },
} satisfies Job<Product>;
await run(job, { rows: products });
for await (const { answers } of results(job)) {
  true satisfies Same<NonNullable<typeof answers.copy>["tags"], string[]>;
  true satisfies Same<typeof answers.vector, number[] | undefined>;
  answers.local_de?.toUpperCase();
  // @ts-expect-error There is no such step.
  answers.other;
}
`;

test("the packed package has its types, its examples work, and its README's links lead somewhere", async () => {
  const { folder, environment } = await workshop();
  const [source, installed] = [join(folder, "source"), join(folder, "node_modules/rowmill")];
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  for (const name of [...manifest.files, "README.md", "LICENSE"])
    cpSync(name === "dist" ? dirname(CLI) : name, join(source, name), { recursive: true });
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const tarball = execFileSync("npm", ["pack", "--silent", "--offline"], { cwd: source, encoding: "utf8" }).trim();
  mkdirSync(installed, { recursive: true });
  execFileSync("tar", ["-xzf", join(source, tarball), "-C", installed, "--strip-components=1"]);
  for (const name of [...Object.keys(manifest.dependencies), "@types/node"]) {
    mkdirSync(dirname(join(folder, "node_modules", name)), { recursive: true });
    symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  }
  const links = [...readFileSync("README.md", "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(
    ([, path = ""]) => path,
  );
  expect(links.filter((path) => !existsSync(join(installed, path)))).toEqual([]);

  const [example = "", functions = ""] = [...readFileSync("docs/library.md", "utf8").matchAll(/```ts\n(.*?)```/gs)].map(
    ([, code]) => code,
  );
  writeFileSync(join(folder, "types.mts"), TYPES + functions);
  writeFileSync(join(folder, "example.mts"), example);
  const flags = ["--strict", "--module", "nodenext", "--target", "es2023", "--types", "node", "--skipLibCheck"];
  const compiled = spawnSync(
    process.execPath,
    [resolve("node_modules/typescript/bin/tsc"), ...flags, "types.mts", "example.mts"],
    { cwd: folder, encoding: "utf8" },
  );
  expect(compiled.stdout).toBe("");
  const { stdout } = await promisify(execFile)(process.execPath, ["example.mjs"], { cwd: folder, env: environment });
  expect(stdout).toContain(`A-1 ${answerFor("Write a shop title for Oak side table")} (title)`);
});
