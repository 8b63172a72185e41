import type { VNode } from "preact";
import { count, counted, usd } from "../shared/format.ts";
import { useWords } from "../shared/server.ts";
import { textIn } from "../steps/models.ts";
import type { CommandPlan } from "./load-plan.ts";

export function PlanSummary({ plan: { check, problems, warnings, steps } }: { plan: CommandPlan }): VNode {
  const inPageWords = useWords();
  const facts = [
    ["To send", counted(check.requests, "request")],
    ...(check.repairs > 0 ? [["Repairs, if answers fail", `up to ${count(check.repairs)} more`]] : []),
    ...(check.why ? [["Why", check.why]] : []),
    ...(check.replaces > 0 ? [["Replaces", counted(check.replaces, "finished result")]] : []),
    ...(check.already_done > 0 ? [["Already done", count(check.already_done)]] : []),
    ...(check.has_max_cost && check.requests > 0 ? [["At most", usd(check.max_cost_usd)]] : []),
  ];
  return (
    <section class="stack" aria-label="Plan">
      {check.can_skip_invalid && (
        <div>
          <p class="figure">
            {check.has_estimate || check.requests === 0 ? usd(check.estimated_cost_usd) : "Unknown"}{" "}
            <small>{check.has_estimate || check.requests === 0 ? "estimated" : "price"}</small>
          </p>
          <dl class="facts">
            {facts.map(([name, value]) => (
              <div key={name} class="between">
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ))}
          </dl>
          {check.notes.map((note) => (
            <p key={note} class="hint">
              {inPageWords(note)}
            </p>
          ))}
        </div>
      )}
      {steps.length > 0 && (
        <ul class="lines asked" aria-label="Steps that run">
          {steps.map(([name, { model, format, prompt }]) => (
            <li key={name}>
              <b>{name}</b> <span class="quiet">{textIn(model ?? format)}</span>
              <p class="hint">{textIn(prompt)}</p>
            </li>
          ))}
        </ul>
      )}
      <Findings kind="problem" total={check.problems} found={problems} />
      <Findings kind="warning" total={check.warnings} found={warnings} />
    </section>
  );
}

function Findings({
  kind,
  total,
  found,
}: {
  kind: string;
  total: number;
  found: CommandPlan["problems"];
}): VNode | null {
  const inPageWords = useWords();
  if (total === 0) return null;
  return (
    <details class={`findings ${kind}`} open={kind === "problem" || total <= 3}>
      <summary>{counted(total, kind)}</summary>
      <ul class="lines">
        {found.map(({ row, step, column, message }) => {
          const place = [row > 0 && `Row ${count(row)}`, step, column].filter(Boolean).join(" · ");
          return (
            <li key={place + message}>
              {place && <b>{place}</b>}
              <p>{inPageWords(message)}</p>
            </li>
          );
        })}
        {total > found.length && <li>And {count(total - found.length)} more.</li>}
      </ul>
    </details>
  );
}
