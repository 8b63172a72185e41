import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { WrittenStep } from "../../definition/written-job.ts";
import type { JobView } from "../../server/api/job-reply.ts";
import { call } from "../api.ts";
import { stepsOf, useJob } from "../job/open-job.ts";
import type { Option } from "../shared/fields.tsx";
import { DollarsField, FileButton, SelectField, TextField } from "../shared/fields.tsx";
import { Button, Dialog, Form, Notice, Segments } from "../shared/parts.tsx";
import { holdsPictures } from "../shared/pictures.ts";
import { Server } from "../shared/server.ts";
import { useAction } from "../shared/use-action.ts";
import { useStored } from "../shared/use-stored.ts";
import { AnswerSettings, CheckSettings } from "./answer-settings.tsx";
import type { Kind } from "./models.ts";
import { isUpload, MODELS, providerOf, textIn } from "./models.ts";
import { MoreSettings } from "./more-settings.tsx";
import { PromptPreview } from "./prompt-preview.tsx";
import type { KindForm, StepForm } from "./step-form.ts";
import { formOf, stepOf, withKind } from "./step-form.ts";
import type { Tag } from "./template-editor.tsx";
import { TemplateEditor } from "./template-editor.tsx";

const KINDS: { value: Kind; label: string }[] = [
  { value: "text", label: "Text" },
  { value: "image", label: "Picture" },
  { value: "embedding", label: "Embedding" },
  { value: "sume", label: "Sume" },
];

/** Edits one step, or with no name adds one. What is typed is kept in the browser until it is saved to the draft or thrown away. */
export function StepDialog({ name }: { name: string }): VNode {
  const { job, onJob, definition, preview, canEdit, edit, show } = useJob();
  const providers = useContext(Server)?.providers ?? [];
  const action = useAction();
  const [typed, setTyped] = useStored<StepForm>(`step ${job.id} ${name}`);
  const names = stepsOf(definition).map(([each]) => each);
  const [fresh] = useState(() =>
    formOf(
      name || (names.length === 0 ? "result" : `step${names.length + 1}`),
      name ? definition?.steps[name] : undefined,
    ),
  );
  const whole = typed ?? fresh;
  const { kind } = whole;
  const form = whole.kinds[kind] as KindForm;
  const { step } = form;
  const onForm = (changes: Partial<KindForm>): void =>
    setTyped({ ...whole, kinds: { ...whole.kinds, [kind]: { ...form, ...changes } } });
  const onStep = (changes: Partial<WrittenStep>): void => onForm({ step: { ...step, ...changes } });
  const parts = { form, onForm, onStep };
  const close = (): void => show({ edit: undefined });
  function leave(): void {
    setTyped(undefined);
    close();
  }

  const { columns = [], results = [], rows = [] } = preview.value ?? {};
  const others = results.filter(
    (each) => each.step !== name && !(name && each.step.startsWith(`${name}_`) && !names.includes(each.step)),
  );
  const valuesOf = (nth: number): string[] => rows.map(({ cells }) => cells[nth] ?? "");
  const pictures: Tag[] = [
    ...columns.filter((column, nth) => holdsPictures(column.name, valuesOf(nth), kind === "image")),
    ...others.filter((each) => each.is_picture),
  ];
  const languages = Object.entries(step.for_each ?? {}).flatMap(([each, values]) =>
    textIn(values) ? { name: each, tag: `{{${each}}}` } : [],
  );
  const provider = providerOf(step);
  const lacks = providers.find((each) => each.name === provider)?.lacks;
  // A price is that of the model which it was given for.
  const onModel = (changes: Partial<WrittenStep>): void =>
    onForm({ step: { ...step, ...changes }, prices: { input: "", output: "" } });

  function takesPicture(tag: Tag): boolean {
    const isPicture = kind !== "embedding" && pictures.some((each) => each.name === tag.name);
    if (isPicture) onStep({ images: tag.tag });
    return isPicture;
  }

  async function save(): Promise<void> {
    const saved = whole.name.trim();
    if (!name && (!/^\p{L}[\p{L}\p{N}_]*$/u.test(saved) || names.includes(saved)))
      throw new Error("Give the step a name of its own, in letters, digits and _.");
    const made = stepOf(whole);
    await edit((latest) => {
      const base = JSON.stringify(stepsOf(latest).find(([each]) => each === saved)?.[1] ?? null);
      if (base === whole.base) return { ...latest, steps: { ...Object.fromEntries(stepsOf(latest)), [saved]: made } };
      setTyped({ ...whole, base });
      throw new Error(
        "This step has been changed elsewhere since you began. Save again to replace that, or throw your changes away.",
      );
    });
    leave();
  }
  const remove = (): Promise<void> =>
    edit((latest) => ({
      ...latest,
      steps: Object.fromEntries(stepsOf(latest).filter(([each]) => each !== name)),
    })).then(leave);
  const replaceUpload = (path: string, file: File): Promise<void> =>
    call<JobView>("PUT", `jobs/${job.id}/files/${encodeURIComponent(path)}`, file).then(onJob);

  return (
    <Dialog title={name ? `Step ${name}` : "New step"} isWide onClose={close}>
      <Form onSubmit={() => action.run(save)}>
        <div class="side-by-side">
          {!name && (
            <TextField
              label="Step name"
              hint="Its columns are named after it."
              value={whole.name}
              onChange={(next) => setTyped({ ...whole, name: next })}
            />
          )}
          <div class="field">
            <span class="label">Each row gets</span>
            <Segments
              label="Kind of result"
              value={kind}
              options={KINDS}
              onChange={(next) => setTyped(withKind(whole, next))}
            />
          </div>
        </div>
        <div class="side-by-side">
          {kind === "sume" ? (
            <>
              <TextField
                label="Format"
                placeholder="acme/product-clip"
                value={textIn(step.format)}
                onChange={(format) => onStep({ format })}
              />
              <DollarsField
                label="Most for one row"
                hint="Sume's spend cap for each run."
                value={form.spendCap}
                onChange={(spendCap) => onForm({ spendCap })}
              />
            </>
          ) : (
            <>
              <SelectField
                label="Provider"
                value={provider}
                options={providers
                  .filter((each) => each.name !== "sume")
                  .map((each) => [each.name, each.lacks ? `${each.name} (not set up)` : each.name])}
                onChange={(next) => onModel({ provider: next, model: MODELS[kind][next]?.[0] ?? "" })}
              />
              <TextField
                label="Model"
                value={textIn(step.model)}
                suggestions={MODELS[kind][provider]}
                onChange={(model) => onModel({ model: model.trim() })}
              />
            </>
          )}
        </div>
        <Notice tone="warn" text={lacks && `This server cannot use ${provider} yet. ${lacks}`} />
        {Object.values(step)
          .filter(isUpload)
          .map(({ file }) => (
            <div key={file} class="between">
              <p>It reads the uploaded file {file}.</p>
              <FileButton label={`Replace ${file}`} onFile={(next) => action.run(() => replaceUpload(file, next))} />
            </div>
          ))}
        {!isUpload(step.prompt) && (
          <>
            <TemplateEditor
              label="Prompt"
              hint="Say what you want for each row. Click a column below to put its value in."
              value={step.prompt ?? ""}
              tags={[...languages, ...others, ...columns]}
              takes={takesPicture}
              onChange={(prompt) => onStep({ prompt })}
            />
            <PromptPreview step={step} />
          </>
        )}
        {kind !== "embedding" && (
          <SelectField
            label="Picture to show the model"
            value={textIn(step.images)}
            options={[
              ["", "None"],
              ...[...new Set([...pictures, ...columns])].map(({ name: label, tag }): Option => [tag, label]),
            ]}
            onChange={(images) => onStep({ images })}
          />
        )}
        {(kind === "text" || kind === "sume") && <AnswerSettings {...parts} takesList={kind === "text"} />}
        {kind !== "embedding" && <CheckSettings {...parts} kind={kind} />}
        <MoreSettings {...parts} kind={kind} columns={columns} />
        <footer class="stack">
          <Notice tone="bad" text={action.error} />
          <Notice
            tone="calm"
            text={
              canEdit ? "" : "The job is running. What you type is kept, and can be saved when it has come to rest."
            }
          />
          <div class="actions">
            {name && (
              <Button tone="plain" disabled={!canEdit} onClick={() => action.run(remove)}>
                Remove step
              </Button>
            )}
            {name && !typed && kind !== "sume" && !step.for_each && (
              <Button onClick={() => show({ edit: undefined, compare: name })}>Compare variants</Button>
            )}
            <span class="spacer" />
            {typed && <Button onClick={leave}>Throw away</Button>}
            <button type="submit" class="primary" disabled={!canEdit || action.isBusy}>
              Save to draft
            </button>
          </div>
        </footer>
      </Form>
    </Dialog>
  );
}
