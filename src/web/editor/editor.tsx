import type { VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import type { JobView } from "../../server/api/job-reply.ts";
import type { Preview } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import type { OfJob } from "../job/of-job.ts";
import { Busy, Card, Notice } from "../shared/parts.tsx";
import { useLoaded } from "../shared/use-loaded.ts";
import { type EditedJob, type EditedStep, fileNamedBy } from "./edited-job.ts";
import { FirstRows } from "./first-rows.tsx";
import { Launch } from "./launch.tsx";
import { MoreSettings } from "./more-settings.tsx";
import { PromptForm } from "./prompt-form.tsx";
import { SampleResults } from "./sample-results.tsx";

const PREVIEW_AFTER_MS = 80;
const CHECK_AFTER_MS = 500;

export function Editor({ job, onJob }: OfJob): VNode {
  const { value, error } = useLoaded(() => call<EditedJob>("GET", `jobs/${job.id}/definition`), []);
  if (value) return <Form job={job} onJob={onJob} saved={value} />;
  return error ? <Notice tone="bad" text={error.message} /> : <Busy text="Loading the job" />;
}

/** Edits a job's first step, and leaves any others as they are. */
function Form({ job, onJob, saved }: OfJob & { saved: EditedJob }): VNode {
  const [definition, setDefinition] = useState(saved);
  const [[name, step] = ["result", {}]] = Object.entries(definition.steps);
  const isRunning = job.state === "running";
  const file = fileNamedBy(step);
  const template = file === undefined ? (step.prompt ?? "") : "";
  const hasPrompt = file !== undefined || template.trim() !== "";

  const loadPreview = (): Promise<Preview> => call("POST", `jobs/${job.id}/preview`, { template });
  const preview = useLoaded(loadPreview, [template, job.check.state === "done"], { afterMs: PREVIEW_AFTER_MS });

  // A sample leaves its own check behind, so its end calls for a new one just as an edit does.
  const edition = useMemo(() => ({}), [definition, isRunning]);
  async function saveAndCheck(): Promise<object> {
    if (definition !== saved && !isRunning) await call("PUT", `jobs/${job.id}/definition`, definition);
    if (hasPrompt && !isRunning) onJob(await call<JobView>("POST", `jobs/${job.id}/check`));
    return edition;
  }
  // Saves take turns, so that an earlier edit cannot land after a later one.
  const saving = useRef(Promise.resolve({}));
  function inTurn(): Promise<object> {
    saving.current = saving.current.then(saveAndCheck, saveAndCheck);
    return saving.current;
  }
  const sent = useLoaded(inTurn, [edition], { afterMs: CHECK_AFTER_MS });
  const isChecked = sent.value === edition && !isRunning && job.check.state === "done";

  function onStep(changes: Partial<EditedStep>): void {
    setDefinition((last) => ({ ...last, steps: { ...last.steps, [name]: { ...last.steps[name], ...changes } } }));
  }
  const columns = preview.value?.columns ?? [];
  return (
    <>
      <Notice tone="warn" text={job.reason === "problems" ? "" : job.message} />
      <FirstRows preview={preview} rows={isChecked ? job.check.rows : 0} />
      <div class="columns ragged">
        <div class="stack">
          <Card title="Prompt">
            {file !== undefined ? (
              <p class="hint">This step reads the uploaded file {file}, so it is changed through the API.</p>
            ) : (
              <fieldset class="stack" disabled={isRunning}>
                <PromptForm step={step} onStep={onStep} preview={preview.value} />
                <MoreSettings
                  step={step}
                  onStep={onStep}
                  columns={columns}
                  keyColumn={[definition.key ?? []].flat().join()}
                  onKey={(key) => setDefinition({ ...definition, key })}
                />
              </fieldset>
            )}
          </Card>
          {job.sample && <SampleResults job={job} />}
        </div>
        <Launch job={job} onJob={onJob} hasPrompt={hasPrompt} isChecked={isChecked} error={sent.error?.message} />
      </div>
    </>
  );
}
