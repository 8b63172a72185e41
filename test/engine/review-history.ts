import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as rowmill from "../../src/index.ts";
import { answerFor } from "../../src/simulator/answers/answer-for.ts";
import { csvOf } from "../edits/editor.ts";
import { HistoryJob } from "./history-job.ts";
import { type HistoryStep, OTHER_VERBS, promptOf } from "./history-steps.ts";
import { HARSH_FAULTS, historyWorld } from "./history-world.ts";

const [COPY, LATER] = ["step0", "step1"];
/** What `breaks_check` adds to an answer. */
const BANNED = "best";
const MODELS = {
  openai: "gpt-6-luna",
  azure: "gpt-6-luna",
  anthropic: "claude-haiku-5-5",
  gemini: "gemini-3.1-flash-lite",
};
const PROVIDERS = Object.keys(MODELS) as (keyof typeof MODELS)[];
/** Little more than the simulator uses, so that the bill comes close to a budget. */
const CAP = { max_output_tokens: 60 };

type Row = Record<string, string>;
interface Cell {
  key: string;
  step: string;
}
interface Pin extends Cell {
  value: string;
  /** What a restore must bring back, if that is known. */
  before?: string;
}

/**
 * Plays one random history of a job whose copy is checked, judged and repaired, is read by a later step, and is edited,
 * approved, restored and redone by a person. It throws if the cells or the simulator's bill show a broken promise.
 */
export async function playReviewHistory(seed: number) {
  const world = await historyWorld(seed);
  const { random, below, pick, folder, simulator, options } = world;
  const provider = PROVIDERS[seed % PROVIDERS.length] ?? "openai";
  const state = join(folder, ".rowmill");
  const trust: rowmill.Step = {
    checks: [{ banned: BANNED }, ...(below(2) ? [{ judge: "Is it about a {{Name}}?", ...CAP }] : [])],
    repair: { rounds: 1 + below(2), provider: "openai", model: "gpt-6-sol" },
  };
  const settings = { provider, model: MODELS[provider], ...CAP, limits: { max_rows: 2 + below(4) } };
  const steps: HistoryStep[] = [
    { verb: "Say", provider, hasSchema: false, readsName: true, reads: [] },
    { verb: "Tag", provider, hasSchema: false, readsName: below(2) === 0, reads: [{ step: 0, column: COPY }] },
  ];
  const settingsFor = ({ reads }: HistoryStep) => ({ ...settings, ...(reads.length === 0 && trust) });
  const job = new HistoryJob(folder, "job.csv", steps, settingsFor, below, true);
  const named = (name = "job") => ({ ...job.target, name });
  const log = [String(job), JSON.stringify(trust)];
  const met = { crashes: 0, edits: 0, approvals: 0, restores: 0, lifts: 0, budgetStops: 0 };

  /** As `results` last gave them. */
  let rows: Row[] = [];
  const pins = new Map<string, Pin>();
  const typed = new Set<string>();
  /** Each value to which a later cell has been pinned. It stays there after a lift, until its redo is in. */
  const laterPins = new Set<string>();
  /** Another job that bought some of the same requests first, until `clean` removes it. */
  let other: rowmill.Job | undefined;
  let otherUsd = 0;
  let mayOvercount = false;
  /** The latest redo, until the job has finished. The same one again resumes it, and lifts no pin that came since. */
  let openRedo: string | undefined;

  const nameOf = ({ key, step }: Cell) => `${key} ${step}`;
  const rowOf = (key: string) => rows.find(({ SKU }) => SKU === key);
  const doneValue = (row: Row | undefined, step: string) =>
    row?.[`${step}_status`] === "done" ? row[step] : undefined;
  const someCell = (): Cell =>
    pins.size > 0 && below(2)
      ? pick([...pins.values()])
      : { key: pick(rows).SKU as string, step: pick([COPY, COPY, COPY, LATER]) };
  const listedPins = async () =>
    new Map((await rowmill.edits(named(), { ...options, all: true })).map((each) => [nameOf(each), each.value]));

  function pin({ key, step }: Cell, value: string, before: string | undefined) {
    pins.set(nameOf({ key, step }), { key, step, value, before });
    if (step === LATER) laterPins.add(`${key} ${value}`);
  }

  async function checkPromises() {
    const { usd } = simulator.bill();
    assert(usd - otherUsd <= (job.budgetUsd ?? Infinity) + 1e-9, `The bill of ${usd - otherUsd} passes the budget`);
    const hasStarted = rows.length > 0;
    rows = [];
    try {
      for await (const { cells } of rowmill.results(named(), options)) rows.push(cells as Row);
    } catch (error) {
      if (hasStarted || !(error instanceof rowmill.RowmillError && error.code === "unknown_job")) throw error;
      return;
    }

    const listed = await listedPins();
    for (const [name, { key, step, value }] of pins) {
      if (rowOf(key)) assert.equal(doneValue(rowOf(key), step), value, `The pin of ${name} is lost`);
      if (rowOf(key) || typed.has(value)) assert.equal(listed.get(name), value, `The pin of ${name} is not listed`);
    }
    for (const name of listed.keys()) assert(pins.has(name), `Nobody pinned ${name}`);

    for (const row of rows) {
      const [copy, later] = [doneValue(row, COPY), doneValue(row, LATER)];
      // The check is there from the start, so not even an approval or a restore may come by such an answer.
      assert(!copy?.includes(BANNED) || typed.has(copy), `${row.SKU} holds the banned "${copy}"`);
      if (later === undefined || laterPins.has(`${row.SKU} ${later}`)) continue;
      const step = steps[1] as HistoryStep;
      const prompts = [step.verb, ...OTHER_VERBS].map((verb) => promptOf({ ...step, verb }, (name) => row[name] ?? ""));
      const isFromCopy = copy !== undefined && prompts.some((prompt) => later.startsWith(answerFor(prompt)));
      assert(isFromCopy, `In ${row.SKU}, "${later}" was not made from "${copy}"`);
    }
  }

  async function drive(verb: "run" | "retry", flags: rowmill.RetryOptions = {}, mayCrash = false) {
    const given = { budgetUsd: job.budgetUsd, ...flags };
    log.push(`${verb} ${JSON.stringify(given)}`);
    const status = await world.attempt(
      () => (verb === "run" ? rowmill.run : rowmill.retry)(named(), { ...options, ...given }),
      mayCrash,
    );
    log.push(`  ${status ? `${status.state} ${status.reason} ${JSON.stringify(status.counts)}` : "crashed"}`);
    job.status = status;
    if (!status) met.crashes++;
    if (status?.state === "finished") openRedo = undefined;
    if (status?.reason === "budget") met.budgetStops++;
    return status;
  }

  async function run(flags: rowmill.RunOptions = {}, mayCrash = false) {
    if ((await drive("run", flags, mayCrash))?.state !== "finished") return;
    await checkPromises();
    const { requests } = simulator.bill();
    if (below(2)) log.push(job.sortFile());
    await drive("run");
    assert.equal(simulator.bill().requests, requests, "A run with nothing changed bought something");
  }

  const runSomehow = () => run({ wait: below(3) > 0 }, below(3) === 0);
  const retrySomehow = () => drive("retry", { wait: below(3) > 0 }, below(3) === 0);

  async function edit() {
    const cell = someCell();
    const row = rowOf(cell.key);
    if (!row) return;
    const value = `Mine ${met.edits++}${below(3) ? "" : ` at its ${BANNED}`}`;
    log.push(`edit ${nameOf(cell)} to ${value}`);
    const path = join(folder, "edited.csv");
    writeFileSync(path, csvOf(rows.map((each) => (each === row ? { ...row, [cell.step]: value } : each))));
    await rowmill.importEdits(named(), path, options);
    typed.add(value);
    pin(cell, value, doneValue(row, cell.step));
  }

  async function approve() {
    const cell = someCell();
    const value = doneValue(rowOf(cell.key), cell.step);
    if (value === undefined) return;
    met.approvals++;
    log.push(`approve ${nameOf(cell)}`);
    await rowmill.approve(named(), { ...options, rows: [cell.key], step: cell.step });
    pin(cell, value, pins.get(nameOf(cell))?.before);
  }

  async function restore() {
    const { key: one, step } = someCell();
    const keys = below(2) ? [one] : rows.map(({ SKU }) => SKU as string);
    if (!keys.every(rowOf)) return;
    log.push(`restore ${keys} ${step}`);
    met.restores += (await rowmill.restore(named(), { ...options, rows: keys, step })).cells;
    const listed = await listedPins();
    for (const key of keys) {
      const name = nameOf({ key, step });
      const [was, value, shown] = [pins.get(name), listed.get(name), doneValue(rowOf(key), step)];
      if (was?.before !== undefined) assert.equal(value, was.before, `${name} is not restored to the value before`);
      if (value === undefined) pins.delete(name);
      else if (value !== was?.value) pin({ key, step }, value, shown);
    }
  }

  async function redo() {
    const { key, step } = someCell();
    if (!rowOf(key) || !job.rows.some(({ label }) => label === key)) return;
    const only = below(2) ? step : undefined;
    if (below(3) === 0) breakCheck(rowOf(key)?.Name);
    const mayResume = openRedo === `${key} ${only}`;
    openRedo = `${key} ${only}`;
    const status = await drive("retry", { rows: [key], step: only, wait: below(3) > 0 }, below(3) === 0);
    for (const each of only ? [only] : [COPY, LATER]) {
      // A crash may have come before the lift or after it.
      if ((!status || mayResume) && (await listedPins()).has(nameOf({ key, step: each }))) continue;
      if (pins.delete(nameOf({ key, step: each }))) met.lifts++;
    }
  }

  async function changeFile() {
    for (let changes = 1 + below(2); changes > 0; changes--) log.push(job.changeFile());
    await runSomehow();
  }

  async function changePrompt() {
    const changed = pick([0, 0, 1]);
    const verb = pick([steps[changed]?.verb as string, ...OTHER_VERBS]);
    job.steps = job.steps.map((step, index) => (index === changed ? { ...step, verb } : step));
    log.push(String(job));
    await runSomehow();
  }

  async function runOther() {
    log.push("run the other job");
    const twin = named("other");
    let status = await rowmill.run(twin, options);
    for (let round = 0; status.state !== "finished"; round++) {
      assert(round < 8, "The other job does not finish");
      const resendUnknown = world.isUnprovable(status);
      mayOvercount ||= resendUnknown;
      status = await rowmill.retry(twin, { ...options, resendUnknown });
    }
    [other, otherUsd] = [twin, simulator.bill().usd];
  }

  async function clean() {
    log.push(other ? "clean the other job" : "clean");
    await rowmill.clean(other, { ...options, state });
    other = undefined;
  }

  function inject(...[fault, how]: Parameters<typeof simulator.inject>) {
    log.push(`inject ${fault} ${JSON.stringify(how)}`);
    simulator.inject(fault, how);
  }

  /** Strikes a row's copy, and often its repairs too. */
  function breakCheck(name = pick(job.rows).name) {
    inject("breaks_check", { match: `${job.steps[0]?.verb} ${name}`, times: 1 + below(3) });
  }

  function injectFaults() {
    if (below(2)) breakCheck();
    if (below(3) === 0) inject("judge_objects", { times: 1 + below(3) });
    if (below(8) === 0) inject(pick(HARSH_FAULTS), { skip: below(3) });
  }

  /** With no further faults and no want of money, every cell must get done. */
  async function finish() {
    simulator.clearFaults();
    job.budgetUsd &&= 1000;
    for (let round = 0; round === 0 || job.status?.state !== "finished" || job.status.counts.failed; round++) {
      assert(round < 8, "The job does not finish");
      const resendUnknown = world.isUnprovable(job.status);
      mayOvercount ||= resendUnknown;
      if (resendUnknown || (round > 0 && job.status?.state === "finished")) await drive("retry", { resendUnknown });
      else await run();
      await checkPromises();
    }
    assert.equal(job.status.counts.done, 2 * job.rows.length, "The job has finished with cells that are not done");
  }

  const moves = [
    ...[runSomehow, runSomehow, retrySomehow, changeFile, changeFile, changePrompt, changePrompt],
    ...[edit, edit, edit, approve, restore, restore, restore, redo, redo, redo, clean],
  ];
  try {
    const estimateUsd = (await rowmill.check(named(), options)).estimated_cost_usd ?? 0;
    if (below(4) === 0) await runOther();
    injectFaults();
    if (below(2)) job.budgetUsd = estimateUsd * (0.5 + 2 * random());
    for (let turn = 8 + below(8); turn > 0; turn--) {
      if (job.budgetUsd && job.status?.reason === "budget" && below(2)) job.budgetUsd += estimateUsd * 2 * random();
      await (rows.length > 0 ? pick(moves) : runSomehow)();
      await checkPromises();
      if (below(2)) injectFaults();
    }
    await finish();

    const { usd, batches, faults } = simulator.bill();
    const { cost_usd: spentUsd } = (await rowmill.spend(undefined, { ...options, state })).total;
    const isOver = spentUsd > usd && (mayOvercount || world.wasMiscounted());
    assert(isOver || Math.abs(spentUsd - usd) < 1e-8, `Spend gives ${spentUsd}, and ${usd} was billed`);
    const repairs = batches.reduce((sum, { model, rows }) => sum + (model === "gpt-6-sol" ? rows : 0), 0);
    return { ...met, repairs, objections: faults.judge_objects ?? 0, faults: world.faultCount() };
  } catch (cause) {
    throw world.broken(`Review history ${seed} (${provider})`, log, cause);
  } finally {
    await world.close();
  }
}
