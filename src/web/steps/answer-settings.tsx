import type { VNode } from "preact";
import type { WrittenStep } from "../../definition/written-job.ts";
import { ListField, SelectField, TextField } from "../shared/fields.tsx";
import { Segments } from "../shared/parts.tsx";
import type { Kind } from "./models.ts";
import { isUpload, MODELS, textIn } from "./models.ts";
import type { FieldForm, FieldType, KindForm } from "./step-form.ts";

export interface OfKind {
  form: KindForm;
  onForm(changes: Partial<KindForm>): void;
  onStep(changes: Partial<WrittenStep>): void;
}

type WrittenCheck = Extract<WrittenStep["checks"], unknown[]>[number];

const ANSWERS: { value: KindForm["answer"]; label: string }[] = [
  { value: "text", label: "Plain text" },
  { value: "fields", label: "Fields" },
  { value: "list", label: "One of a list" },
];

const CHECKS = {
  contains: ["Must contain", "{{Vendor}}"],
  banned: ["Must not contain", "best, cheapest, cures"],
  max_length: ["At most this many characters", "70"],
  numbers_from: ["Numbers must come from", "{{Title}} {{Description}}"],
  judge: ["A model must say yes to", "Does it claim only what {{Description}} says?"],
  that: ["This must not be blank", "{% if title != Title %}yes{% endif %}"],
};

export function AnswerSettings({ form, onForm, onStep, takesList }: OfKind & { takesList: boolean }): VNode {
  const { step, answer, fields } = form;
  return (
    <>
      <div class="field">
        <span class="label">The answer is</span>
        <Segments
          label="The answer is"
          value={answer}
          options={ANSWERS.slice(0, takesList ? 3 : 2)}
          onChange={(next) => onForm({ answer: next })}
        />
      </div>
      {answer === "fields" && !isUpload(step.schema) && (
        <ListField<FieldForm>
          noun="field"
          items={fields}
          blank={{ name: "", type: "text", choices: "" }}
          onChange={(next) => onForm({ fields: next })}
          line={(field, change) => (
            <>
              <TextField
                label="Name"
                value={field.name}
                placeholder="colour"
                onChange={(name) => change({ ...field, name })}
              />
              <SelectField
                label="Type"
                value={field.type}
                options={["text", "number", "yes or no", "list", "one of"]}
                onChange={(type) => change({ ...field, type: type as FieldType })}
              />
              {field.type === "one of" && (
                <TextField
                  label="Values"
                  value={field.choices}
                  placeholder="red, blue, green"
                  onChange={(choices) => change({ ...field, choices })}
                />
              )}
            </>
          )}
        />
      )}
      {answer === "list" && !isUpload(step.choose_from) && (
        <TextField
          label="The list"
          hint="One choice on each line. A taxonomy of paths, such as Home > Lamps, may have thousands."
          lines={5}
          value={(step.choose_from ?? []).join("\n")}
          onChange={(text) => onStep({ choose_from: text.split("\n") })}
        />
      )}
    </>
  );
}

export function CheckSettings({ form: { step, answer, fields }, onStep, kind }: OfKind & { kind: Kind }): VNode | null {
  const { checks = [], repair } = step;
  if (!Array.isArray(checks)) return null;
  const offered = Object.entries(CHECKS).filter(([name]) => kind !== "image" || name === "judge");
  function line(check: WrittenCheck, change: (next: WrittenCheck) => void): VNode {
    const name = (Object.keys(CHECKS) as (keyof typeof CHECKS)[]).find((each) => each in check) ?? "contains";
    const value = Array.isArray(check[name]) ? (check[name] as string[]).join(",") : textIn(check[name]);
    return (
      <>
        <SelectField
          label="Rule"
          value={name}
          options={offered.map(([each, [label = ""]]) => [each, label])}
          onChange={(next) => change({ [next]: "", field: check.field })}
        />
        <TextField
          label="Value"
          value={value}
          placeholder={CHECKS[name][1]}
          onChange={(text) =>
            change({ ...check, [name]: name === "banned" && !text.includes("{") ? text.split(",") : text })
          }
        />
        {answer === "fields" && (
          <SelectField
            label="In"
            value={textIn(check.field)}
            options={[["", "Every field"], ...fields.map((field) => field.name.trim())]}
            onChange={(field) => change({ ...check, field })}
          />
        )}
      </>
    );
  }
  return (
    <details open={checks.length > 0}>
      <summary>Checks and repair</summary>
      <div class="stack">
        <p class="hint">An answer that breaks a check is not used. Only a judge and a repair cost anything.</p>
        <ListField<WrittenCheck>
          noun="check"
          items={checks}
          blank={{ [offered[0]?.[0] ?? ""]: "" }}
          onChange={(next) => onStep({ checks: next })}
          line={line}
        />
        <div class="side-by-side">
          <SelectField
            label="Send a failed answer back"
            value={String(repair ? (repair.rounds ?? 1) : 0)}
            options={[
              ["0", "Never"],
              ["1", "Once"],
              ["2", "Up to twice"],
              ["3", "Up to three times"],
            ]}
            onChange={(rounds) =>
              onStep({ repair: rounds === "0" ? undefined : { ...repair, rounds: Number(rounds) } })
            }
          />
          {repair && (
            <TextField
              label="To this model"
              placeholder="The step's own"
              suggestions={Object.values(MODELS[kind]).flat()}
              value={textIn(repair.model)}
              onChange={(model) => onStep({ repair: { ...repair, model } })}
            />
          )}
        </div>
      </div>
    </details>
  );
}
