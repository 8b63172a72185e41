import { expect, test, vi } from "vitest";
import { catalog, QUICK, workshop } from "../support/rowmill.ts";

const STEP = ["--model", "gpt-6-luna", "--prompt", "Say {{Name}}."];
const GO = ["--yes", "--json", ...QUICK];

test("show takes the command line of a run that names its output", async () => {
  const { rowmill } = await workshop({ "catalog.csv": catalog(2) });
  const line = ["catalog.csv", ...STEP, "--out", "titles.csv", ...GO];
  await rowmill("run", ...line);
  expect(await rowmill("show", ...line, "--row", "row:2")).toMatchObject({
    code: 0,
    json: { is_preview: false, steps: [{ status: "done" }] },
  });
});

test("a retry on the command line of its run sends each of the row's images", async () => {
  const { rowmill, simulator } = await workshop({ "catalog.csv": catalog(1) });
  const images = ["--image", "file:front", "--image", "file:back"];
  const line = ["catalog.csv", ...STEP, ...images, ...GO];
  simulator.inject("row_invalid");
  expect((await rowmill("run", ...line)).code).toBe(2);
  expect(await rowmill("retry", ...line)).toMatchObject({ code: 0, json: { counts: { done: 1 } } });
  const { requests } = (await rowmill("show", "catalog.csv", "--row", "row:2", "--json")).json.steps[0];
  expect(requests.at(-1).body.match(/front|back/g)).toEqual(["front", "back"]);
});

test("cancel ignores a budget while another process drives the job", async () => {
  const { rowmill, start, simulator } = await workshop({ "catalog.csv": catalog(2) }, { runMs: 6e5, cancelMs: 6e5 });
  start("run", "catalog.csv", ...STEP, "--budget", "5", ...GO);
  await vi.waitFor(() => expect(simulator.bill().creates).toBe(1), 20_000);
  expect(await rowmill("cancel", "catalog.csv", "--budget", "1", ...GO)).toMatchObject({
    code: 0,
    json: { reason: "cancelled", budget_usd: 5 },
  });
});
