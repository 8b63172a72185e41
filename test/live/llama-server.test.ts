// The one server here that we did not write. Its model talks nonsense, so this shows the protocol and nothing of quality.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loopback } from "../http/loopback.ts";
import { noteMissingTool } from "../support/missing-tool.ts";
import { catalog, workshop } from "../support/rowmill.ts";
import { tinyModel } from "./tiny-model.ts";

const hasServer = spawnSync("llama-server", ["--version"]).status === 0;
if (!hasServer) noteMissingTool("llama-server", "a real model server");

const schema = { type: "object", properties: { size: { enum: ["small", "large"] }, outdoor: { type: "boolean" } } };
const step = {
  provider: "llama",
  model: "tiny",
  prompt: "Describe {{Name}}",
  schema,
  max_output_tokens: 500,
  params: { top_k: 20, seed: 1 },
};

test.runIf(hasServer)("llama.cpp fills the columns of a schema, and a second week sends only the new row", async () => {
  const files = {
    "c.csv": catalog(12),
    "job.yaml": JSON.stringify({ input: "c.csv", key: "SKU", steps: { facts: step } }),
    "tiny.gguf": tinyModel(),
  };
  const { rowmill, readCsv, folder, environment } = await workshop(files);
  const { url, port, server: placeholder } = await loopback(() => {});
  await new Promise((resolve) => placeholder.close(resolve));
  const flags = [
    "-m",
    "tiny.gguf",
    "--host",
    "127.0.0.1",
    "--port",
    String(port),
    "-t",
    "1",
    "--chat-template",
    "chatml",
    "--no-webui",
  ];
  const server = spawn("llama-server", flags, { cwd: folder, stdio: "ignore" });
  onTestFinished(async () => void (server.kill("SIGKILL") && (await once(server, "exit"))));
  await expect.poll(async () => (await fetch(`${url}/health`)).status, { timeout: 30_000 }).toBe(200);
  environment.LLAMA_BASE_URL = url;

  expect((await rowmill("run", "job.yaml", "--yes", "--json")).json).toMatchObject({
    counts: { done: 12 },
    spent_usd: 0,
  });
  for (const row of readCsv("c.out.csv"))
    expect(`${row.facts_size} ${row.facts_outdoor}`).toMatch(/^(small|large) (true|false)$/);
  writeFileSync(join(folder, "c.csv"), catalog(13));
  expect((await rowmill("run", "job.yaml", "--yes", "--json")).json.counts.done).toBe(13);
  expect((await rowmill("spend", "--json")).json.total).toMatchObject({ requests: 13, cost_usd: 0 });
});
