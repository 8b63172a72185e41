import type { VNode } from "preact";
import type { JobView } from "../../server/api/job-reply.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import type { Option } from "../shared/fields.tsx";
import { DollarsField, SelectField } from "../shared/fields.tsx";
import { HOW_TO_TYPE_USD, moment, typedUsd } from "../shared/format.ts";
import { Card, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useStored } from "../shared/use-stored.ts";
import { textIn } from "../steps/models.ts";

interface ScheduleForm {
  /** Cron's last three fields, or "" for no schedule. */
  days: string;
  /** Its first two. */
  time: string;
  timezone: string;
  monthly: string;
}

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const DAYS: Option[] = [
  ["", "Never"],
  ["* * *", "Every day"],
  ...WEEKDAYS.map((day, nth): Option => [`* * ${(nth + 1) % 7}`, `Every ${day}`]),
  ["1 * *", "On the first of each month"],
];
const TIMES = Array.from({ length: 24 }, (_, hour): Option => [`0 ${hour}`, `${String(hour).padStart(2, "0")}:00`]);

export function ScheduleCard(): VNode {
  const { job, onJob, definition, preview, canEdit, edit, ask } = useJob();
  const action = useAction();
  const [typed, setTyped] = useStored<ScheduleForm>(`schedule ${job.id}`);
  const fields = job.schedule.split(/\s+/);
  const form = typed ?? {
    days: fields.slice(2).join(" "),
    time: job.schedule ? fields.slice(0, 2).join(" ") : "0 6",
    timezone: job.timezone || Intl.DateTimeFormat().resolvedOptions().timeZone,
    monthly: textIn(definition?.monthly_budget_usd),
  };
  const set = (changes: Partial<ScheduleForm>): void => setTyped({ ...form, ...changes });

  async function save(): Promise<void> {
    const monthly_budget_usd = typedUsd(form.monthly);
    if (form.days && monthly_budget_usd === undefined)
      throw new Error(`A schedule needs a monthly budget. ${HOW_TO_TYPE_USD}`);
    if (monthly_budget_usd !== definition?.monthly_budget_usd)
      await edit((latest) => ({ ...latest, monthly_budget_usd }));
    // A draft can be discarded, so the total budget stays until a monthly one is in force.
    const dropsBudget = monthly_budget_usd !== undefined && job.has_budget;
    if (dropsBudget && !job.has_run) await call("DELETE", `jobs/${job.id}/budget`);
    onJob(
      await call<JobView>(
        "PUT",
        `jobs/${job.id}/schedule`,
        form.days ? { schedule: `${form.time} ${form.days}`, timezone: form.timezone } : {},
      ),
    );
    setTyped(undefined);
    if (job.has_run && (dropsBudget || (monthly_budget_usd ?? 0) !== job.monthly_budget_usd))
      ask({ verb: "start", title: "Apply the monthly budget", dropsBudget });
  }
  return (
    <Card title="Schedule" aside={job.next_run_at && <span class="quiet">Next: {moment(job.next_run_at)}</span>}>
      {preview.value?.input.url || job.has_source ? (
        <Form onSubmit={() => action.run(save)}>
          <SelectField
            label="Read the link again"
            value={form.days}
            options={DAYS}
            onChange={(days) => set({ days })}
          />
          {form.days && <SelectField label="At" value={form.time} options={TIMES} onChange={(time) => set({ time })} />}
          {form.days && (
            <SelectField
              label="Time zone"
              value={form.timezone}
              options={Intl.supportedValuesOf("timeZone")}
              onChange={(timezone) => set({ timezone })}
            />
          )}
          <DollarsField
            label="Monthly budget"
            hint="It takes the place of the job's total budget."
            value={form.monthly}
            onChange={(monthly) => set({ monthly })}
          />
          <Notice tone="bad" text={action.error} />
          <button type="submit" disabled={!typed || !canEdit || action.isBusy}>
            Save the schedule
          </button>
        </Form>
      ) : (
        <p class="hint">
          Give the job a link in place of a file, and it can read that again by itself, such as every Monday.
        </p>
      )}
    </Card>
  );
}
