import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { WrittenStep } from "../../definition/written-job.ts";
import type { Preview } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { Button, Notice } from "../shared/parts.tsx";
import { useLoaded } from "../shared/use-loaded.ts";
import { textIn } from "./models.ts";

const PREVIEW_AFTER_MS = 120;

/** What the model is sent for the first rows, and what looks like a slip. */
export function PromptPreview({ step }: { step: WrittenStep }): VNode | null {
  const { job } = useJob();
  const [nth, setNth] = useState(0);
  // The step may not be saved yet, so the server does not know its languages.
  const template = Object.entries(step.for_each ?? {}).reduce(
    (text, [name, values]) => text.replaceAll(`{{${name}}}`, textIn(values).split(",")[0] ?? ""),
    textIn(step.prompt),
  );
  const kind = step.images ? undefined : step.kind;
  const { value } = useLoaded(
    () => call<Preview>("POST", `jobs/${job.id}/preview`, { template, kind }),
    [template, kind],
    { afterMs: PREVIEW_AFTER_MS },
  );
  const row = value?.rows[nth];
  if (!value || !row || !template) return null;
  const fault = value.problems[0]?.message ?? row.error;
  const doubts = value.warnings.filter(({ code }) => code !== "constant_prompt" || !(step.images || step.files));
  const turn = (by: number): void => setNth((nth + by + value.rows.length) % value.rows.length);
  return (
    <>
      <section class="rendered" aria-label="Preview">
        <header>
          <span class="hint">What the model sees for row {row.row}</span>
          <span class="spacer" />
          <Button tone="plain" label="Previous row" onClick={() => turn(-1)}>
            ←
          </Button>
          <Button tone="plain" label="Next row" onClick={() => turn(1)}>
            →
          </Button>
        </header>
        <p class={fault ? "error-text" : "cell-text"}>{fault || row.text}</p>
      </section>
      {!fault && <Notice tone="warn" text={doubts[0]?.message} />}
    </>
  );
}
