import { request } from "node:http";
import { expect, test } from "vitest";
import { SAMPLE_JOB } from "../../src/server/api/job-reply.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { catalog, workshop } from "../support/rowmill.ts";
import { KEY, PRIVATE, products, receiver, STEP, service, shapeExpected, shapeOf, startServer } from "./harness.ts";

test("is never open: with no key set it makes one, keeps it, and asks for it on every call but two", async () => {
  const shop = await workshop();
  shop.environment.ROWMILL_API_KEY = undefined;
  const first = await startServer(shop);
  first.child.kill("SIGTERM");
  expect(await first.ended).toMatchObject({ code: 0, stderr: expect.stringContaining(first.signInUrl) });
  const server = await startServer(shop);
  const key = first.signInUrl.split("#key=")[1] as string;
  expect(server.signInUrl).toBe(`${server.url}/#key=${key}`);

  expect((await fetch(`${server.url}/healthz`)).status).toBe(200);
  const document = JSON.parse(await (await fetch(`${server.url}/openapi.json`)).text());
  const calls = Object.entries<object>(document.paths).flatMap(([path, item]) =>
    Object.keys(item).map((method) => [method.toUpperCase(), path.replace(/\{\w+\}/g, "x")]),
  );
  expect(calls.length).toBeGreaterThan(15);
  for (const [method, path] of [...calls, ["GET", "/metrics"]]) {
    for (const authorization of ["", "Bearer ", `Bearer ${key.slice(0, -1)}`, key]) {
      const reply = await fetch(server.url + path, { method, headers: { authorization } });
      expect([path, reply.status, await reply.json()]).toMatchObject([path, 401, { error: { code: "unauthorized" } }]);
    }
  }
  expect(document.components.schemas.Job.required).toEqual(Object.keys(SAMPLE_JOB));
  const { requestBody } = document.paths["/v1/jobs"].post;
  expect(requestBody.content["application/json"].schema.properties).toHaveProperty("input_url");
  expect(await (await server.send("/metrics")).text()).toMatch(
    /^rowmill_http_request_duration_seconds_count\{method="GET",route="\/v1\/jobs\/:id",status="401"\} 4$/m,
  );
  const { code, stderr } = await shop.rowmill("serve", "--port", new URL(server.url).port);
  expect([code, stderr]).toEqual([1, expect.stringContaining("is in use")]);
});

test("takes what Bubble sends, and replies in one shape in every state", async () => {
  const { server } = await service();
  const fields = {
    model: "gpt-6-luna",
    prompt: "Title for {{Name}} {{Code}}",
    system: "",
    kind: "",
    input_url: "",
    webhook_url: "",
    budget_usd: "12,50",
    share_identical: "no",
    max_attempts: "2",
    key: '["SKU"]',
    params: '{"max_output_tokens": "100", "temperature": ""}',
    rows: '{"SKU": "a", "Name": "Lamp", "Code": 12345678901234567890}, {"SKU": "b", "Name": "", "Code": "007"}',
  };
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  const bodies = [fields, JSON.stringify(JSON.stringify(fields)), new URLSearchParams(fields), form];
  const views = [];
  for (const body of bodies) {
    const draft = await server.ok("POST", "/v1/jobs", body);
    views.push(draft);
    expect(draft).toMatchObject({ state: "draft", rows: 2, budget_usd: 12.5 });
    expect(await server.ok("GET", `/v1/jobs/${draft.id}/definition`)).toEqual({
      key: ["SKU"],
      steps: {
        result: {
          model: fields.model,
          prompt: fields.prompt,
          share_identical: false,
          max_attempts: 2,
          params: { max_output_tokens: 100 },
        },
      },
    });
  }
  const [{ id }, other] = views;
  await server.ok("POST", `/v1/jobs/${id}/rows`, { chunk_index: "1", rows: ['{"SKU": "c", "Name": "Tray"}'] });
  views.push(await server.ok("POST", `/v1/jobs/${id}/start`, { budget_usd: "", sample: "", live: "no", pilot: "yes" }));
  views.push(await server.until(id, { state: "finished" }), await server.ok("POST", `/v1/jobs/${other.id}/cancel`));
  for (const view of views) expect(shapeOf(view)).toEqual(shapeExpected(SAMPLE_JOB, view));
  const { rows } = await server.ok("GET", `/v1/jobs/${id}/rows?cursor=&limit=5000&status=`);
  expect(rows.map(({ result }: { result: string }) => result)).toEqual(
    ["Title for Lamp 12345678901234567890", "Title for  007", "Title for Tray "].map((prompt) => answerFor(prompt)),
  );

  const broken = await server.call("POST", "/v1/jobs", '{"prompt": "a 24" shelf"}');
  expect(broken).toMatchObject({ status: 400, body: { error: { message: expect.stringContaining("JSON-safe") } } });
  const misspelt = await server.call("POST", "/v1/jobs", { ...STEP, budgett_usd: 5 });
  expect(misspelt.body.error).toEqual({
    code: "unknown_key",
    message: expect.stringContaining('"budget_usd"'),
    remedy: "",
  });
  const hosted = await server.ok("POST", "/v1/jobs", { ...STEP, input_url: "//files.invalid/f1/My%20catalog.xlsx" });
  expect(hosted.title).toBe("My catalog.xlsx");
});

test("makes one job of calls that share a key, and keeps the first of two different chunks", async () => {
  const { server } = await service();
  const body = { ...STEP, budget_usd: 5, rows: products(2) };
  const keyed = (sent: object) => server.call("POST", "/v1/jobs", sent, { "idempotency-key": "k1" });
  const made = await Promise.all([
    keyed(body),
    keyed(body),
    server.call("POST", "/v1/jobs", { idempotency_key: "k1", ...body }),
  ]);
  expect(new Set(made.map((reply) => reply.body.id)).size).toBe(1);
  expect((await keyed({ ...body, rows: products(3) })).status).toBe(409);
  expect((await server.ok("GET", "/v1/jobs")).jobs).toHaveLength(1);

  const job = `/v1/jobs/${made[0]?.body.id}`;
  const chunk = (chunk_index: number, first = chunk_index * 2) => ({ chunk_index, rows: products(2, first) });
  expect((await server.ok("POST", `${job}/rows`, chunk(2))).chunks).toEqual({
    input_number: 0,
    received: 2,
    expected: 3,
    missing: 1,
  });
  expect((await server.call("POST", `${job}/start`)).body.error.message).toContain("send chunk_index 1 ");
  expect(await server.refusal("POST", `${job}/rows`, chunk(2, 90))).toBe("409 chunk_conflict");
  await server.ok("POST", `${job}/rows`, chunk(1));
  expect(await server.refusal("POST", `${job}/start`, { chunk_count: 4 })).toBe("409 missing_chunks");
  expect(await server.refusal("POST", `${job}/start`, { chunk_count: 2 })).toBe("400 chunk_out_of_range");
  await server.ok("POST", `${job}/start`);
  await server.ok("POST", `${job}/rows`, chunk(1));
  expect(await server.refusal("POST", `${job}/rows`, chunk(3))).toBe("409 already_started");
  await server.until(made[0]?.body.id, { state: "finished", rows: 6 });
  expect(await server.refusal("POST", `${job}/rows`, chunk(3))).toBe("409 already_started");
  expect(await server.refusal("DELETE", job)).toBe("409 already_started");

  const unfunded = `/v1/jobs/${await server.create({ ...STEP, rows: products(1) })}`;
  expect(await server.refusal("POST", `${unfunded}/start`)).toBe("400 missing_budget");
  for (const _ of [1, 2]) expect(await server.ok("DELETE", unfunded)).toEqual({ deleted: true });
  expect(await server.refusal("GET", unfunded)).toBe("404 unknown_job");
});

test("lets no caller name a path, a host or a private address, and refuses a body past its limit", async () => {
  const { server, shop } = await service([], {}, { "secret.csv": catalog(2), "photo.png": "" });
  const site = await receiver();
  const refused = (body: object) => server.refusal("POST", "/v1/jobs", { ...STEP, ...body });
  const local = [
    { input: "secret.csv" },
    { images_dir: "." },
    { media: { dir: "out" } },
    { outputs: [{ path: "../out.csv" }] },
    { outputs: [{ path: `${shop.folder}/out.csv` }] },
    { outputs: '[{"path": "a\\\\b.csv"}]' },
  ];
  for (const body of local) expect(await refused(body)).toBe("400 local_path_refused");
  expect(await refused({ base_url: site.url })).toBe("400 unknown_key");
  expect(await refused({ input_url: `file://${shop.folder}/secret.csv` })).toBe("400 invalid_url");
  for (const url of [
    site.url,
    site.url.replace("127.0.0.1", "localhost"),
    site.url.replace("127.0.0.1", "2130706433"),
  ]) {
    expect(await refused({ input_url: url })).toBe("400 private_url");
    expect(await refused({ webhook_url: url })).toBe("400 private_url");
    expect(await server.refusal("POST", "/v1/webhooks/sample", { webhook_url: url })).toBe("400 private_url");
  }
  expect(site.calls).toEqual([]);

  const rows = [{ Name: "Lamp", Photo: `${shop.folder}/photo.png` }];
  const outputs = [{ path: "out.unknown" }];
  const id = await server.create({ ...STEP, images: "{{Photo}}", rows, outputs });
  await server.ok("POST", `/v1/jobs/${id}/check`);
  await server.until(id, { check: { state: "done", ok: false } });
  expect((await server.ok("GET", `/v1/jobs/${id}/problems`)).problems).toMatchObject([
    { code: "unknown_output_format", message: expect.stringContaining("The name out.unknown ") },
    { code: "local_image_refused", index: 0 },
  ]);

  // With no stated length, the limit is found by counting.
  const status = await new Promise((resolve) => {
    const options = { method: "POST", headers: { authorization: `Bearer ${KEY}` } };
    const sending = request(`${server.url}/v1/jobs`, options, (reply) => resolve(reply.resume().statusCode));
    sending.on("error", () => {}).write(Buffer.alloc(10_000_001, " "));
    sending.end();
  });
  expect(status).toBe(413);
  expect(await refused({ prompt: "x".repeat(10_000_000) })).toBe("413 too_large");
  expect(
    await server.refusal("POST", "/v1/jobs", `{"rows": [{"a": ${"[".repeat(50_000)}${"]".repeat(50_000)}}]}`),
  ).toBe("400 too_deep");
});

test("takes rows from a URL, a form or a raw upload, and holds a stored URL to the guard of the day", async () => {
  const { server, shop } = await service([PRIVATE]);
  const site = await receiver();
  site.answer = (path) => {
    if (path === "/moved.csv") return [302, "", { location: "/catalog.csv" }];
    return path === "/catalog.csv" ? [200, catalog(3)] : [403];
  };
  expect(await server.finish({ ...STEP, input_url: `${site.url}/moved.csv` })).toMatchObject({ rows: 3 });
  const closed = await server.create({ ...STEP, budget_usd: 1, input_url: `${site.url}/closed.csv` });
  await server.ok("POST", `/v1/jobs/${closed}/start`);
  await server.until(closed, { state: "paused", reason: "dead_url", message: expect.stringContaining("is private") });

  const form = new FormData();
  form.set("file", new File([catalog(4)], "../../shop.csv"));
  form.set("steps", JSON.stringify({ copy: STEP }));
  const { id, title } = await server.ok("POST", "/v1/jobs", form);
  expect(title).toBe("shop.csv");
  for (const _ of [1, 2]) await server.ok("PUT", `/v1/jobs/${id}/input?name=new.csv`, "Name;Price {€}\nLamp;4,50\n");
  expect(await server.refusal("POST", `/v1/jobs/${id}/rows`, { chunk_index: 0, rows: [] })).toBe("400 two_inputs");
  const { columns } = await server.ok("POST", `/v1/jobs/${id}/preview`);
  const preview = await server.ok("POST", `/v1/jobs/${id}/preview`, {
    template: `{{Name | upcase}} ${columns[1].tag}`,
  });
  expect(preview).toMatchObject({ rows: [{ row: 2, cells: ["Lamp", "4,50"], text: "LAMP 4,50" }], problems: [] });

  const later = await server.create({
    ...STEP,
    budget_usd: 1,
    input_url: `${site.url}/catalog.csv`,
    webhook_url: site.url,
  });
  server.child.kill("SIGTERM");
  await server.ended;
  const guarded = await startServer(shop);
  const callsBefore = site.calls.length;
  await guarded.ok("POST", `/v1/jobs/${later}/start`);
  await guarded.until(later, { state: "paused", reason: "private_url", webhook: { state: "failed", attempts: 1 } });
  expect(site.calls).toHaveLength(callsBefore);
});

test("takes examples, a cap and PDFs as text fields, and reads no PDF of the server's", async () => {
  const { server } = await service();
  const rows = [
    { Name: "Lamp", Sheet: "https://docs.example/lamp.pdf" },
    { Name: "Mug", Sheet: "mug.pdf" },
  ];
  const examples = [{ prompt: "Stool", answer: "Oak stool" }];
  const step = { model: "gpt-6-luna", prompt: "{{Name}}", files: "{{Sheet}}" };
  const id = await server.create({ ...step, examples: JSON.stringify(examples), max_output_tokens: "800", rows });
  expect((await server.ok("GET", `/v1/jobs/${id}/definition`)).steps).toEqual({
    result: { ...step, examples, max_output_tokens: 800 },
  });
  await server.ok("POST", `/v1/jobs/${id}/check`);
  await server.until(id, { check: { state: "done", ok: false } });
  expect((await server.ok("GET", `/v1/jobs/${id}/problems`)).problems).toMatchObject([
    { code: "local_pdf_refused", index: 1, column: "Sheet" },
  ]);
});
