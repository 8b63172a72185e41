import assert from "node:assert/strict";
import * as rowmill from "../../src/index.ts";
import { PROVIDERS, type Provider, SEARCH_PARAMS, TEXT_STEPS, UNCAPPED_PARAMS } from "../support/providers.ts";
import { HistoryJob } from "./history-job.ts";
import { HistoryModel } from "./history-model.ts";
import {
  FIX_VERB,
  flatSteps,
  type HistoryStep,
  OTHER_VERBS,
  pipelineSteps,
  TRIAL_VERB,
  templateOf,
} from "./history-steps.ts";
import { HARSH_FAULTS, historyWorld } from "./history-world.ts";

const COMMANDS = { run: rowmill.run, retry: rowmill.retry, cancel: rowmill.cancel };
const SAMPLE = 2;
type Trial = { steps: HistoryStep[]; isRetry?: boolean };
/** `requestUsd` is the most that the simulator bills for one such request. */
const UNBOUNDED: Record<
  "search" | "uncapped",
  { params: { [Name in Provider]?: rowmill.Step["params"] }; requestUsd: number }
> = {
  search: { params: SEARCH_PARAMS, requestUsd: 0.05 },
  uncapped: { params: UNCAPPED_PARAMS, requestUsd: 0.02 },
};

/** What is counted of a history. */
export const NOTHING_MET = { pipelines: 0, crashes: 0, faults: 0, redos: 0, failedRedos: 0, trials: 0, unbounded: 0 };

/**
 * Plays one random history of runs, crashes, edits, trials, cancels and redos against the real engine,
 * ledger and HTTP, and throws if a job's cells or the simulator's bill show a broken promise.
 */
export async function playHistory(seed: number) {
  const world = await historyWorld(seed);
  const { random, below, pick, folder, simulator, options } = world;
  const provider = PROVIDERS[seed % PROVIDERS.length] ?? "openai";
  const unbounded = pick([undefined, undefined, UNBOUNDED.search, UNBOUNDED.uncapped]);
  const limits = { max_rows: 3 + below(4) };
  // Gemini takes no schema together with a search.
  const paramsFor = (step: HistoryStep) =>
    step.hasSchema && step.provider === "gemini" ? undefined : unbounded?.params[step.provider];
  function settingsFor(step: HistoryStep): rowmill.Step {
    const params = paramsFor(step);
    return { ...TEXT_STEPS[step.provider], ...(params && { params }), limits };
  }
  const isMixed = below(3) === 0;
  const newPipeline = () => pipelineSteps(() => (isMixed ? pick(PROVIDERS) : provider), below);
  const pipeline = seed % 2 ? newPipeline() : undefined;
  const jobs = Array.from({ length: pick([1, 1, 2]) }, (_, n) => {
    const steps = pipeline ? (n === 0 || below(3) ? pipeline : newPipeline()) : flatSteps(provider, below);
    return new HistoryJob(folder, `job${n}.csv`, steps, settingsFor, below);
  });
  const model = new HistoryModel(simulator);
  const log = jobs.map(String);
  const met = { ...NOTHING_MET, pipelines: Number(pipeline !== undefined) };
  const [acted, started, cancelled] = [new Set<HistoryJob>(), new Set<HistoryJob>(), new Set<HistoryJob>()];
  /** For each job whose last start was a trial, the steps of that. */
  const inTrial = new Map<HistoryJob, HistoryStep[]>();
  const lastStatuses = new Map<HistoryJob, unknown[]>();
  let mayOvercount = false;
  /** How many requests may have been billed, going by the plans that commands have shown. */
  let planned = 0;
  /** Set while one job has been carrying out one command, from a moment when nothing else was under way. */
  let alone: { job: HistoryJob; description: string; billedBefore: Map<string, number> } | undefined;

  function isAtRest({ status }: HistoryJob) {
    if (!status || status.state === "running") return false;
    const { collected: _collected, released: _released, ...open } = status.batches;
    return Object.values(open).every((count) => count === 0);
  }

  async function checkPromises(actor: HistoryJob, trial?: Trial) {
    for (const job of jobs) {
      const rows = [];
      try {
        for await (const { cells } of rowmill.results(job.target, options)) rows.push(cells);
        started.add(job);
      } catch (error) {
        if (started.has(job) || !(error instanceof rowmill.RowmillError && error.code === "unknown_job")) throw error;
      }
      model.observe(job, rows);
      if (job.status?.state === "finished") {
        // Another job may since have bought the request that a blocked cell lacked, and the cell then waits for a run.
        const statuses = rows.flatMap((cells) => job.steps.map((_, step) => cells[`step${step}_status`]));
        if (job === actor) lastStatuses.set(job, statuses);
        const isPending =
          !inTrial.has(job) &&
          statuses.some((status, at) => status === "pending" && lastStatuses.get(job)?.[at] !== "blocked");
        assert(!isPending && job.status.counts.pending === 0, `${job.input} has finished with cells pending`);
      }
      const spentUsd = job.status?.spent_usd ?? 0;
      // Lost calls count at a guess, which can leave less than the lone request that learns a cost. The bill must still fit.
      const loneUsd = job.status?.unpriced_requests ? (unbounded?.requestUsd ?? 0) : 0;
      assert(
        spentUsd <= (job.budgetUsd ?? Infinity) + loneUsd + 1e-6,
        `${job.input} spent ${spentUsd} of ${job.budgetUsd}`,
      );
    }
    if (trial) model.allowTrial(actor, trial.steps, SAMPLE, trial.isRetry);
    model.checkBill(jobs);
    if (alone) model.checkNoWaste(alone.job, alone.billedBefore);
    assert(simulator.bill().requests <= planned, `${simulator.bill().requests} were billed, and ${planned} planned`);
    const budget = jobs.reduce((sum, { budgetUsd }) => sum + (budgetUsd ?? Infinity), 0);
    assert(simulator.bill().usd <= budget + 1e-9, `The bill of ${simulator.bill().usd} passes the budget of ${budget}`);
  }

  async function act(job: HistoryJob, verb: keyof typeof COMMANDS, flags: object, mayCrash = false, trial?: Trial) {
    const given = { budgetUsd: job.budgetUsd, ...flags };
    log.push(`${verb} ${job.input} ${JSON.stringify(given)}`);
    model.allowRun(job);
    if ([...acted].every(isAtRest)) {
      planned = simulator.bill().requests;
      alone = { job, description: String(job), billedBefore: new Map(simulator.billedPrompts()) };
    } else if (verb === "retry" || alone?.description !== String(job)) alone = undefined;
    if (trial) alone = undefined;
    acted.add(job);
    const onProgress: rowmill.RunOptions["onProgress"] = (progress) => {
      if (progress.phase === "planned") for (const { requests } of progress.report.steps) planned += requests;
    };
    const status = await world.attempt(
      () => COMMANDS[verb](job.target, { ...options, ...given, onProgress }),
      mayCrash,
    );
    if (!status) met.crashes++;
    job.status = status;
    log.push(`  ${status ? `${status.state} ${status.reason} ${JSON.stringify(status.counts)}` : "crashed"}`);
    await checkPromises(job, trial);
    return status;
  }

  async function run(job: HistoryJob, flags: rowmill.RunOptions = {}, mayCrash = false) {
    const status = await act(job, "run", flags, mayCrash);
    if (!status || cancelled.has(job)) return;
    inTrial.delete(job);
    if (status.state === "finished") model.endRedos(job);
  }

  async function retry(job: HistoryJob, resendUnknown = false, mayCrash = false) {
    model.allowRetry(job, resendUnknown);
    const steps = inTrial.get(job);
    const status = await act(job, "retry", { resendUnknown }, mayCrash, steps && { steps, isRetry: true });
    if (status && !steps) cancelled.delete(job);
  }

  async function runSomehow(job: HistoryJob) {
    const haste = below(10);
    const live = job.steps.every((step) => step.provider !== "sume") && haste === 0;
    // For these few rows, that leaves Batch a minute or so.
    const deadline = haste === 1 ? "19m" : undefined;
    mayOvercount ||= live || deadline !== undefined;
    const wait = below(3) > 0;
    await run(job, { wait, live, deadline }, below(2) === 0).catch((error) => {
      if (!live || error.problems?.[0]?.code !== "live_over_budget") throw error;
      return run(job, { wait });
    });
  }

  async function edit(job: HistoryJob) {
    for (let changes = 1 + below(2); changes > 0; changes--) log.push(job.changeFile());
    await runSomehow(job);
  }

  async function cancel(job: HistoryJob) {
    cancelled.add(job);
    if ((await act(job, "cancel", {}, below(3) === 0))?.state !== "cancelled") return;
    const { creates } = simulator.bill();
    await run(job);
    assert.equal(simulator.bill().creates, creates, "A cancelled job sent a batch");
  }

  async function trial(job: HistoryJob) {
    met.trials++;
    const only = job.isPipeline && below(3) ? below(job.steps.length) : undefined;
    const steps = job.steps.map((step, index) => (index === (only ?? index) ? { ...step, verb: TRIAL_VERB } : step));
    inTrial.set(job, steps);
    const tried = job.isPipeline ? { set: promptsOf(steps, [...steps.keys()]) } : { prompt: `${TRIAL_VERB} {{Name}}` };
    await act(job, "run", { ...tried, sample: SAMPLE, wait: below(3) > 0 }, below(3) === 0, { steps });
    if (below(3) === 0) await apply(job, steps, below(3) > 0);
  }

  async function apply(job: HistoryJob, steps: HistoryStep[], wait: boolean) {
    // After a crash, or under a cancel, the model could not tell which definition is in force.
    if (cancelled.has(job)) return;
    job.steps = steps;
    log.push(String(job));
    await run(job, { wait });
  }

  /** Changes steps and changes them back, often while their batches run. */
  async function changeSteps(job: HistoryJob) {
    const forms = [job.steps];
    for (let changes = 1 + below(4); changes > 0; changes--) {
      const changed = job.steps.map((step) => (below(2) ? { ...step, verb: pick(OTHER_VERBS) } : step));
      forms.push(forms.length > 1 && below(2) ? pick(forms) : changed);
      await apply(job, forms.at(-1) as HistoryStep[], below(3) === 0);
      if (below(4) === 0) await redo(job);
    }
  }

  async function redo(job: HistoryJob) {
    met.redos++;
    // A redo has the most to renew once every step is done.
    if (job.isPipeline && job.status?.state !== "finished" && below(2)) await run(job);
    const row = pick(job.rows);
    const only = below(2) ? below(job.steps.length) : undefined;
    const chosen = [...job.steps.keys()].filter((index) => index === (only ?? index));
    const fixed = below(2) ? [] : job.isPipeline && below(2) ? [pick(chosen)] : chosen;
    const billedBefore = new Map(simulator.billedPrompts());
    const before = model.cellsAt(job, row).map((cell) => cell && { ...cell });
    const fate = pick(["goes through", "goes through", "crashes", "fails", "waits", "is cancelled", "has no money"]);
    if (fate === "fails") {
      const fault = pick([
        "row_invalid",
        job.steps[pick(chosen)]?.provider === "sume" ? "run_failed" : "refused",
      ] as const);
      simulator.inject(fault, {
        match: (job.isPipeline && before[pick(chosen)]?.prompt.slice(FIX_VERB.length)) || row.name,
      });
    }
    if (fate === "has no money" && job.status?.state === "finished") {
      const { spent_usd, reserved_usd } = await rowmill.status(job.target, options);
      job.budgetUsd = Math.ceil((spent_usd + reserved_usd) * 1e6) / 1e6;
    }
    for (const index of chosen) model.allowRedo(job, row, index, fixed.includes(index));
    const fixes = job.steps.map((step) => ({ ...step, verb: FIX_VERB }));
    const flags = {
      rows: [job.addressOf(row)],
      step: only === undefined ? undefined : `step${only}`,
      set: fixed.length > 0 ? promptsOf(fixes, fixed) : undefined,
      wait: fate !== "waits" && fate !== "is cancelled",
    };
    const status = await act(job, "retry", flags, fate === "crashes");
    if (fate === "is cancelled") return cancel(job);
    for (const index of status?.state === "finished" ? chosen : []) {
      const [was, cell] = [before[index], model.cellsAt(job, row)[index]];
      if (was?.value === undefined || was.redos > 0 || !cell) continue;
      const { title, value, error, holdsFix, prompt, fixPrompt } = cell;
      if (error) met.failedRedos++;
      // An answer under a schema comes back the same, so only the bill shows its redo.
      const isBought = [prompt, fixPrompt].some((each) => simulator.timesBilled(each) > (billedBefore.get(each) ?? 0));
      const isRedone = fixed.includes(index)
        ? holdsFix
        : value !== was.value || (job.steps[index]?.hasSchema && isBought);
      const isKept = value === was.value || title !== was.title;
      assert(error ? isKept : isRedone, `After its redo, ${title} holds "${value}" and "${error}"`);
    }
  }

  /** With no further faults and no want of money, every job must get every cell done. */
  async function finishJobs() {
    simulator.clearFaults();
    const isDone = (job: HistoryJob) =>
      job.status?.state === "finished" && model.cellsOf(job).every(({ status }) => status === "done");
    for (let round = 0; round === 0 || !jobs.every(isDone); round++) {
      assert(round < 8, "The job does not finish");
      for (const job of jobs) {
        if (job.budgetUsd !== undefined) job.budgetUsd = 1000;
        const { state, counts } = job.status ?? {};
        const isUnprovable = world.isUnprovable(job.status);
        mayOvercount ||= isUnprovable;
        if (isUnprovable) await retry(job, true);
        else if (round === 0 || state === "paused") await run(job);
        else if (state !== "finished" || counts?.failed) await retry(job);
        else if (!isDone(job)) await run(job);
      }
    }
  }

  const retrySomehow = (job: HistoryJob) => retry(job, false, below(3) === 0);
  const moves = [
    runSomehow,
    runSomehow,
    edit,
    edit,
    edit,
    redo,
    redo,
    redo,
    redo,
    trial,
    cancel,
    retrySomehow,
    changeSteps,
  ];
  try {
    for (const job of jobs) {
      const params = job.steps.some(paramsFor);
      if (!params && below(3) > 0) continue;
      // No budget can hold that is less than the one request which is sent to learn the cost.
      const rowUsd = job.steps.length * (unbounded?.requestUsd ?? 0);
      job.budgetUsd = params
        ? rowUsd * (1 + random() * job.rows.length)
        : ((await rowmill.check(job.target, options)).max_cost_usd ?? 0) * (0.2 + random());
      if (params) met.unbounded++;
    }
    if (met.unbounded && unbounded === UNBOUNDED.uncapped && below(2))
      simulator.inject("long_reasoning", { times: Infinity });
    for (let turn = jobs.length + 1 + below(pipeline ? 5 : 3); turn > 0; turn--) {
      const job = pick(jobs);
      if (below(4) === 0) {
        const fault = pick(HARSH_FAULTS);
        log.push(`inject ${fault}`);
        simulator.inject(fault, { skip: below(3) });
      }
      await (started.has(job) ? pick(moves) : runSomehow)(job);
    }
    await finishJobs();

    const spentUsd = jobs.reduce((sum, { status }) => sum + (status?.spent_usd ?? 0), 0);
    const { usd, keyLeaks } = simulator.bill();
    // A live call whose reply was lost counts as spent too.
    mayOvercount ||= world.wasMiscounted();
    // Only the product's own word that some cost is unknown lets the sum fall short: a lost live call that had no bound.
    const isUnknown = jobs.some(({ status }) => status?.unpriced_requests);
    assert(!isUnknown || mayOvercount, "A cost is not known, though no live call was lost");
    assert(
      isUnknown || (mayOvercount ? spentUsd > usd - 1e-8 : Math.abs(spentUsd - usd) < 1e-8),
      `Spent ${spentUsd}, billed ${usd}`,
    );
    assert.equal(keyLeaks, 0);
    return { ...met, faults: world.faultCount() };
  } catch (cause) {
    throw world.broken(`History ${seed} (${provider})`, log, cause);
  } finally {
    await world.close();
  }
}

/** The settings that give these of the steps their prompts. */
function promptsOf(steps: HistoryStep[], indexes: number[]): string[] {
  return indexes.map((index) => `step${index}.prompt=${templateOf(steps[index] as HistoryStep)}`);
}
