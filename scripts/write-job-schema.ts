// Writes job.schema.json, with which editors complete and check job files. An argument names another place for it.
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { z } from "zod";
import { writtenJobSchema } from "../src/definition/written-job.ts";

const schema = { title: "rowmill job", ...z.toJSONSchema(writtenJobSchema, { target: "draft-7" }) };
const formatted = execSync("npx biome format --stdin-file-path=job.schema.json", {
  input: JSON.stringify(schema, null, 2),
});
writeFileSync(process.argv[2] ?? new URL("../job.schema.json", import.meta.url), formatted);
