import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { eventually, products, type Server, type Shop, STEP, service, startServer } from "./harness.ts";

const JOB = { ...STEP, key: "SKU", budget_usd: 5, rows: products(2) };

async function run(server: Server, id: string, verb = "start", body: object = { yes: true }) {
  await server.ok("POST", `/v1/jobs/${id}/${verb}`, body);
  return server.until(id, { state: expect.not.stringMatching("running") });
}

async function firstText(server: Server, id: string) {
  const reply = await server.send(`/v1/jobs/${id}/outputs/results.json`);
  return ((await reply.json()) as Record<string, string>[])[0]?.result_de;
}

function storedFiles({ folder }: Shop): number {
  return readdirSync(join(folder, ".rowmill/blobs"), { recursive: true }).filter((path) =>
    /served.*file-/.test(String(path)),
  ).length;
}

test("uploads are part of the draft, reach another server, and go with the job", async () => {
  const { server: first, shop, simulator } = await service();
  const vars = { shop: { file: "shop.txt" } };
  const id = await first.create({ ...JOB, vars, for_each: { lang: ["de"] }, prompt: '{"file": "./prompts/p.md"}' });
  const path = (name: string) => `/v1/jobs/${id}/files/${encodeURIComponent(name)}`;
  await first.ok("PUT", path("shop.txt"), "Acme\r\n");
  await first.ok("PUT", path("prompts/p.md"), "{{shop}} {{lang}} {{Name}}");
  const preview = await first.ok("POST", `/v1/jobs/${id}/preview`, { template: "{{shop}} {{lang}} {{SKU}}" });
  expect(preview.rows[0].text).toBe("Acme de S0");
  first.child.kill("SIGTERM");
  await first.ended;

  const server = await startServer(shop);
  expect((await server.ok("GET", `/v1/jobs/${id}/files`)).files).toMatchObject([
    { name: "prompts/p.md" },
    { name: "shop.txt", bytes: 6 },
  ]);
  expect(await server.ok("GET", `/v1/jobs/${id}/definition`)).toMatchObject({
    vars,
    steps: { result: { prompt: { file: "./prompts/p.md" } } },
  });
  expect(await run(server, id)).toMatchObject({ state: "finished", has_draft: false });
  expect(await firstText(server, id)).toBe(answerFor("Acme de Product 0"));

  expect(await server.ok("PUT", path("shop.txt"), "Acme\r\n")).toMatchObject({ has_draft: false });
  expect(await server.ok("DELETE", path("shop.txt"))).toMatchObject({ has_draft: true });
  expect(await server.ok("DELETE", `/v1/jobs/${id}/draft`)).toMatchObject({ has_draft: false });
  expect(await server.ok("PUT", path("shop.txt"), "Zenith")).toMatchObject({ has_draft: true });
  await run(server, id, "retry", { rows: ["S0"], set: ["prompt=Again {{shop}} {{lang}}"] });
  expect(await firstText(server, id)).toBe(answerFor("Again Acme de"));
  await run(server, id);
  expect(await firstText(server, id)).toBe(answerFor("Zenith de Product 0"));
  expect(simulator.bill()).toMatchObject({ requests: 5, billedTwice: 0 });

  // The rows, and the two files in force.
  await eventually(() => expect(storedFiles(shop)).toBe(3));
  expect(await shop.rowmill("clean", "--name", id, "--yes")).toMatchObject({ code: 0 });
  expect(storedFiles(shop)).toBe(0);
});

test("a served job reads nothing but its own uploads, which have limits", async () => {
  const { server, shop, simulator } = await service([], {}, { "brand.md": "On the server's disk" });
  const other = await server.create(JOB);
  await server.ok("PUT", `/v1/jobs/${other}/files/brand.md`, "Another job's");
  for (const file of ["brand.md", join(shop.folder, "brand.md")]) {
    const id = await server.create({ ...JOB, system: { file } });
    expect(await run(server, id)).toMatchObject({ state: "paused", reason: "problems" });
    expect((await server.ok("GET", `/v1/jobs/${id}/problems`)).problems).toMatchObject([{ code: "file_not_uploaded" }]);
  }
  expect(simulator.bill().requests).toBe(0);
  const { id } = await server.finish(JOB);
  const retried = await run(server, id, "retry", { rows: ["S0"], set: ["system.file=brand.md"] });
  expect(retried.reason).toBe("file_not_uploaded");

  const files = `/v1/jobs/${other}/files`;
  expect(await server.refusal("PUT", `${files}/big.md`, "x".repeat(5_000_001))).toBe("413 too_large");
  expect(await server.refusal("PUT", `${files}/..%2Fa.md`, "x")).toBe("400 invalid_value");
  expect(await server.refusal("PUT", "/v1/jobs/none/files/a.md", "x")).toBe("404 unknown_job");
  for (let n = 1; n < 100; n++) await server.ok("PUT", `${files}/${n}.md`, "x");
  expect(await server.refusal("PUT", `${files}/100.md`, "x")).toBe("400 too_many_files");
  await server.ok("DELETE", `/v1/jobs/${other}`);
  // What is left is the rows of the other three jobs.
  expect(storedFiles(shop)).toBe(3);

  const bad = await server.call("POST", "/v1/jobs", { ...JOB, examples: [{ prompt: "a" }] });
  expect(bad.body.error.message).toBe("examples[0].answer is missing.");
  expect((await server.ok("GET", "/openapi.json")).paths["/v1/jobs/{id}/files/{name}"]).toHaveProperty("put");
});
