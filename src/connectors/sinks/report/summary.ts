import type { Step } from "../../../definition/job-schema.ts";
import { splitConstants } from "../../../definition/liquid/constants.ts";
import { formatCount, formatUsd } from "../../../problems/format-amounts.ts";
import type { JobResults, RowStatus } from "../job-results.ts";
import { type Html, html } from "./html.ts";

const STATUSES: RowStatus[] = ["done", "failed", "invalid", "blocked", "pending", "skipped"];
const MAX_ERROR_KINDS = 20;
const MAX_PROMPT_CHARACTERS = 4000;

export function summary(results: JobResults): Html {
  const { name, rowCount, counts, spentUsd, errors } = results;
  const figure = (value: string, label: string): Html => html`<div><dd>${value}</dd><dt>${label}</dt></div>`;
  const faulty = counts.failed + counts.invalid;
  return html`<header>
<p class="quiet">rowmill report</p>
<h1>${name}</h1>
<dl class="figures">
${figure(formatCount(rowCount), rowCount === 1 ? "row" : "rows")}
${figure(formatCount(counts.done), "results")}
${figure(formatCount(faulty), "failed or invalid")}
${figure(formatUsd(spentUsd), "spent")}
</dl>
</header>
<section><h2>Steps</h2><div class="wide"><table>
<tr><th>Step</th><th class="progress"></th>${STATUSES.map((status) => html`<th class="number">${status}</th>`)}</tr>
${results.steps.map((step, position) => stepLine(results, step.name, position))}
</table></div>
${results.steps.map(({ name }) => stepQuestion(name, results.job.steps[name] ?? {}))}</section>
${errors.length > 0 && errorTable(errors)}`;
}

function stepLine(results: JobResults, name: string, step: number): Html {
  const counts = { done: 0, failed: 0, invalid: 0, blocked: 0, pending: 0, skipped: 0 };
  for (let index = 0; index < results.rowCount; index++) counts[results.statusAt(index, step)]++;
  const parts = STATUSES.map(
    (status) => counts[status] > 0 && html`<span class="${status}" style="flex-grow:${counts[status]}"></span>`,
  );
  const numbers = STATUSES.map(
    (status) => html`<td class="number${counts[status] === 0 && " quiet"}">${formatCount(counts[status])}</td>`,
  );
  return html`<tr><td>${name}</td><td class="progress"><div class="bar">${parts}</div></td>${numbers}</tr>`;
}

/** The templates as they are written, less the vars that they carry. */
function stepQuestion(name: string, { model, format, system, prompt }: Step): Html {
  const texts = Object.entries({ System: system, Prompt: prompt }).map(([label, template]) => {
    const { body } = splitConstants(template ?? "");
    const shown =
      body.length > MAX_PROMPT_CHARACTERS ? `${body.slice(0, MAX_PROMPT_CHARACTERS).toWellFormed()}…` : body;
    return shown && html`<dt>${label}</dt><dd class="text">${shown}</dd>`;
  });
  return html`<div class="question"><h3>${name} <span class="quiet">${model ?? format}</span></h3><dl>${texts}</dl></div>`;
}

function errorTable(errors: JobResults["errors"]): Html {
  const lines = errors
    .slice(0, MAX_ERROR_KINDS)
    .map(
      ({ code, check, message, count }) =>
        html`<tr><td><code>${code}</code>${check && html`<br><code>${check}</code>`}</td><td class="text">${message}</td><td class="number">${formatCount(count)}</td></tr>`,
    );
  const more = errors.length - lines.length;
  return html`<section><h2>Errors</h2><div class="wide"><table>
<tr><th>Kind</th><th>Example</th><th class="number">Count</th></tr>${lines}
</table></div>${more > 0 && html`<p class="quiet">And ${more} rarer kinds.</p>`}</section>`;
}
