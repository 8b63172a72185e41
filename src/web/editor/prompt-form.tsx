import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Preview } from "../../server/api/row-replies.ts";
import { Field, Segments } from "../shared/parts.tsx";
import type { EditedStep } from "./edited-job.ts";
import { MODELS } from "./models.ts";

export interface OfStep {
  step: EditedStep;
  onStep(changes: Partial<EditedStep>): void;
}

const KINDS: { value: keyof typeof MODELS; label: string }[] = [
  { value: "text", label: "Text" },
  { value: "image", label: "Image" },
  { value: "embedding", label: "Embedding" },
];

export function PromptForm({ step, onStep, preview }: OfStep & { preview: Preview | undefined }): VNode {
  const prompt = useRef<HTMLTextAreaElement>(null);
  const { kind = "text" } = step;

  function insert(tag: string): void {
    const area = prompt.current;
    if (!area) return;
    area.setRangeText(tag, area.selectionStart, area.selectionEnd, "end");
    area.focus();
    onStep({ prompt: area.value });
  }

  /** The other settings belong to one kind, and would be problems under another. */
  function onKind(next: keyof typeof MODELS): void {
    const cleared = { system: undefined, schema: undefined, params: undefined, images: undefined, price: undefined };
    const ofText = { examples: undefined, files: undefined, max_output_tokens: undefined };
    if (next !== kind) onStep({ ...cleared, ...ofText, kind: next, model: MODELS[next][0], price: undefined });
  }

  return (
    <>
      <div class="side-by-side">
        <div class="field">
          <span class="label">Each row gets</span>
          <Segments label="Kind of result" value={kind} options={KINDS} onChange={onKind} />
        </div>
        <Field label="Model">
          <input
            list="models"
            spellcheck={false}
            value={step.model ?? ""}
            onInput={(event) => onStep({ model: event.currentTarget.value.trim(), price: undefined })}
          />
        </Field>
        <datalist id="models">
          {MODELS[kind].map((model) => (
            <option key={model} value={model} />
          ))}
        </datalist>
      </div>
      <div class="field">
        <textarea
          ref={prompt}
          aria-label="Prompt text"
          rows={4}
          placeholder="Say what you want for each row, and click a column below to put its value in."
          value={step.prompt ?? ""}
          onInput={(event) => onStep({ prompt: event.currentTarget.value })}
        />
        <fieldset class="chips" aria-label="Insert a column">
          {preview?.columns.map(({ name, tag }) => (
            <button key={name} type="button" title={`Insert ${tag}`} onClick={() => insert(tag)}>
              {name}
            </button>
          ))}
        </fieldset>
      </div>
      {step.prompt && preview && <Rendered preview={preview} />}
    </>
  );
}

function Rendered({ preview: { rows, problems } }: { preview: Preview }): VNode | null {
  const [nth, setNth] = useState(0);
  const row = rows[nth];
  if (!row) return null;
  const fault = problems[0]?.message ?? row.error;
  const turn = (by: number): void => setNth((nth + by + rows.length) % rows.length);
  return (
    <section class="rendered" aria-label="Preview">
      <header>
        <span class="hint">What the model sees for row {row.row}</span>
        <span class="spacer" />
        <button type="button" class="plain" aria-label="Previous row" onClick={() => turn(-1)}>
          ←
        </button>
        <button type="button" class="plain" aria-label="Next row" onClick={() => turn(1)}>
          →
        </button>
      </header>
      <p class={fault ? "error-text" : "cell-text"}>{fault || row.text}</p>
    </section>
  );
}
