import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Locator, Page } from "playwright-core";
import { expect } from "vitest";

type Scope = Page | Locator;

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

export const click = (scope: Scope, name: string | RegExp) => scope.getByRole("button", { name, exact: true }).click();
export const see = (scope: Scope, text: string | RegExp) => scope.getByText(text, { exact: true }).first().waitFor();
export const tab = (page: Page, name: string) => page.getByRole("link", { name, exact: true }).click();
export const field = (scope: Scope, label: string) => scope.getByLabel(label, { exact: true });
export const cell = (page: Page, name: string | RegExp) => page.getByRole("gridcell", { name }).first();
export const upload = (page: Page, label: string, name: string, content: string | Uint8Array) =>
  page.getByLabel(label).setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from(content) });

export async function saveStep(page: Page) {
  await click(page, "Save to draft");
  await page.getByRole("dialog").waitFor({ state: "detached" });
}

export async function changePrompt(page: Page, step: string, prompt: string) {
  await click(page, new RegExp(`^Edit the step ${step}`));
  await field(page, "Prompt").fill(prompt);
  await saveStep(page);
}

/** Agrees to the plan that is shown, which must be of so many requests, and waits for the job to come to rest. */
export async function send(page: Page, requests: number, state = "Finished") {
  await click(page, requests === 0 ? "Go on, at no cost" : `Send ${requests} request${requests === 1 ? "" : "s"}`);
  await page.getByRole("region", { name: "Plan" }).waitFor({ state: "detached" });
  await see(page.locator(".heading"), state);
}

export async function downloaded(page: Page, control: Locator) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return {
    name: download.suggestedFilename(),
    path: await download.path(),
    bytes: readFileSync(await download.path()),
  };
}

export async function expectAccessible(page: Page) {
  await page.evaluate(AXE);
  const { violations } = (await page.evaluate("axe.run()")) as {
    violations: { id: string; impact: string; nodes: { html: string }[] }[];
  };
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`).join("\n"),
    JSON.stringify(serious[0]?.nodes[0]),
  ).toBe("");
  if (process.env.PAGE_SCREENSHOTS)
    await page.screenshot({ path: `${process.env.PAGE_SCREENSHOTS}/${Date.now()}.png` });
}
