import type { VNode } from "preact";
import type { Spend } from "../../jobs/views/spend-schema.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import { call } from "../api.ts";
import { count, usd } from "../shared/format.ts";
import { Card } from "../shared/parts.tsx";
import { useLoaded } from "../shared/use-loaded.ts";

export function SpendTable({ job }: { job: JobView }): VNode {
  const spend = useLoaded(
    () => call<Spend>("GET", `spend?by=month,step&job=${job.id}`),
    [job.spent_usd, job.state],
  ).value;
  return (
    <Card title="Spend by step and month">
      {spend?.rows.length === 0 && <p class="quiet">Nothing has been billed.</p>}
      {spend && spend.rows.length > 0 && (
        <table class="plain-table">
          <thead>
            <tr>
              <th>Month</th>
              <th>Step</th>
              <th class="amount">Requests</th>
              <th class="amount">Cost</th>
            </tr>
          </thead>
          <tbody>
            {spend.rows.map(({ month, step, requests, cost_usd }) => (
              <tr key={`${month} ${step}`}>
                <td>{month}</td>
                <td>{step}</td>
                <td class="amount">{count(requests)}</td>
                <td class="amount">{usd(cost_usd)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}
