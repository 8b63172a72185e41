import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Comparison } from "../../jobs/compare/comparison-schema.ts";
import type { ComparisonView } from "../../server/api/comparison-reply.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { TextField } from "../shared/fields.tsx";
import { counted, usd } from "../shared/format.ts";
import { Busy, Button, Dialog, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";
import { isUpload, kindOf, MODELS, textIn } from "./models.ts";

const ROWS = 10;

interface Variants {
  models: string;
  prompt: string;
}

/** Runs a step of the draft with other models or another prompt, on the same few rows. */
export function CompareDialog({ step: name }: { step: string }): VNode {
  const { job, definition, edit, show, canEdit } = useJob();
  const step = definition?.steps[name] ?? {};
  const [typed = { models: "", prompt: "" }, setTyped] = useStored<Variants>(`compare ${job.id} ${name}`);
  const [planned, setPlanned] = useState<object>();
  const action = useAction();
  const { value: standing, replace } = useLoaded(() => call<ComparisonView>("GET", `jobs/${job.id}/comparison`), [], {
    everyMs: ({ state }) => (state === "running" ? 300 : 0),
  });
  const close = (): void => show({ compare: undefined });

  const models = typed.models.split(",").flatMap((model) => model.trim() || []);
  const body = {
    step: name,
    models: models.length > 0 ? [textIn(step.model), ...models] : undefined,
    prompts: typed.prompt.trim() ? [textIn(step.prompt), typed.prompt] : undefined,
    sample: ROWS,
    live: true,
    edition: job.edition,
  };
  async function send(options: object): Promise<void> {
    replace(await call<ComparisonView>("POST", `jobs/${job.id}/compare`, { ...body, ...options }));
    setPlanned(body);
  }
  async function choose({ model, prompt }: Comparison["variants"][number]["given"]): Promise<void> {
    await edit((latest) => ({
      ...latest,
      steps: {
        ...latest.steps,
        [name]: {
          ...latest.steps[name],
          ...(model && model !== step.model && { model, provider: undefined, price: undefined }),
          ...(prompt && { prompt }),
        },
      },
    }));
    close();
  }
  const plan = standing?.state === "planned" && JSON.stringify(planned) === JSON.stringify(body) ? standing.plan : null;
  const requests = plan?.steps.reduce((sum, each) => sum + each.requests, 0) ?? 0;
  const result = standing?.comparison?.step === name ? standing.comparison : undefined;
  const isBusy = standing?.state === "running" || action.isBusy;
  return (
    <Dialog title={`Compare variants of ${name}`} isWide onClose={close}>
      <Form onSubmit={() => action.run(() => send(plan ? { yes: true } : { plan_only: true }))}>
        <p class="hint">
          The step as it is runs beside each variant, on the same {ROWS} rows. The job is not changed, and the winner's
          answers are not bought again.
        </p>
        <TextField
          label="Other models"
          hint="With commas between."
          suggestions={Object.values(MODELS[kindOf(step)]).flat()}
          value={typed.models}
          onChange={(next) => setTyped({ ...typed, models: next })}
        />
        {!isUpload(step.prompt) && (
          <TextField
            label="Another prompt"
            lines={3}
            placeholder={step.prompt}
            value={typed.prompt}
            onChange={(prompt) => setTyped({ ...typed, prompt })}
          />
        )}
        <Notice tone="bad" text={action.error || standing?.message} />
        <div class="actions end">
          {isBusy && <Busy text="Working" />}
          {plan && (
            <p>
              {plan.estimated_cost_usd === null
                ? "The price is not known."
                : `This costs about ${usd(plan.estimated_cost_usd)}, as live calls.`}
            </p>
          )}
          <button type="submit" class="primary" disabled={isBusy || !(body.models || body.prompts)}>
            {plan ? `Send ${counted(requests, "request")}` : "See the plan"}
          </button>
        </div>
        {result && (
          <table class="plain-table compared" aria-label="Variants">
            <thead>
              <tr>
                <th>Row</th>
                {result.variants.map(({ label, model, given, passed, settled, whole_file_cost_usd: cost }) => (
                  <th key={label}>
                    <b>
                      {label}: {model}
                    </b>
                    <p class="one-line">{given.prompt}</p>
                    <p>
                      {passed} of {settled} pass{cost !== null && `, about ${usd(cost)} for the file`}
                    </p>
                    <Button disabled={!canEdit} onClick={() => action.run(() => choose(given))}>
                      Use {label}
                    </Button>
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {result.rows.map(({ row, values, answers }) => (
                <tr key={row}>
                  <td>{Object.values(values).join(" · ").slice(0, 200)}</td>
                  {answers.map(({ text, media, error }, nth) => (
                    <td key={result.variants[nth]?.label}>
                      <p class="cell-text">{text}</p>
                      {media.map((file) => (
                        <img key={file} src={`media/${file}`} alt={`Row ${row}`} />
                      ))}
                      <p class="error-text">{error?.message}</p>
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </Form>
    </Dialog>
  );
}
