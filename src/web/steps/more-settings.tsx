import type { VNode } from "preact";
import type { Option } from "../shared/fields.tsx";
import { DollarsField, SelectField, TextField } from "../shared/fields.tsx";
import type { OfKind } from "./answer-settings.tsx";
import type { Kind } from "./models.ts";
import { isUpload, textIn } from "./models.ts";
import type { Tag } from "./template-editor.tsx";
export function MoreSettings({ form, onForm, onStep, kind, columns }: OfKind & { kind: Kind; columns: Tag[] }): VNode {
  const { step, prices } = form;
  const [[variable, values] = ["lang", []]] = Object.entries(step.for_each ?? {});
  const byTag = (none: string): Option[] => [["", none], ...columns.map(({ name, tag }): Option => [tag, name])];
  return (
    <details>
      <summary>More settings</summary>
      <div class="stack">
        {kind === "text" && !isUpload(step.system) && (
          <TextField
            label="Instructions"
            hint="They are sent with every row, as the system prompt."
            lines={2}
            value={step.system ?? ""}
            onChange={(system) => onStep({ system })}
          />
        )}
        {Array.isArray(values) && (
          <TextField
            label={variable === "lang" ? "Languages" : `Values of ${variable}`}
            hint={`With commas between. Each gets a column of its own, and the prompt names it as {{${variable}}}.`}
            placeholder="German, French"
            value={values.join(",")}
            onChange={(text) => onStep({ for_each: { ...step.for_each, [variable]: text.split(",") } })}
          />
        )}
        <div class="side-by-side">
          <SelectField
            label="Skip rows with nothing in"
            value={textIn(step.when)}
            options={byTag("Skip none")}
            onChange={(when) => onStep({ when })}
          />
          <SelectField
            label="One result for each"
            hint="Such as a handle, which a product's variants share."
            value={textIn(step.group_by)}
            options={[["", "Row"], ...columns.map(({ name }) => name)]}
            onChange={(group_by) => onStep({ group_by })}
          />
          {kind === "text" && (
            <SelectField
              label="PDF to read"
              value={textIn(step.files)}
              options={byTag("None")}
              onChange={(files) => onStep({ files })}
            />
          )}
          {kind === "text" && (
            // The server reads a number inside a string, and says what is wrong with it.
            <TextField
              label="Most output tokens"
              hint="For one answer. It bounds what a row can cost."
              value={textIn(step.max_output_tokens)}
              onChange={(text) => onStep({ max_output_tokens: text as unknown as number })}
            />
          )}
        </div>
        {kind === "sume" && (
          <TextField
            label="The run's input"
            hint="As JSON. Its texts may name columns."
            lines={2}
            value={form.input}
            onChange={(input) => onForm({ input })}
          />
        )}
        <TextField
          label="Provider parameters"
          hint="As JSON, under the provider's own names."
          placeholder={kind === "image" ? '{"size": "1024x1024"}' : undefined}
          value={form.params}
          onChange={(params) => onForm({ params })}
        />
        {kind !== "sume" && (
          <div class="side-by-side">
            {(["input", "output"] as const).map((side) => (
              <DollarsField
                key={side}
                label={`Price of ${side}`}
                hint="Per million tokens, if rowmill does not know it."
                value={prices[side]}
                onChange={(text) => onForm({ prices: { ...prices, [side]: text } })}
              />
            ))}
          </div>
        )}
      </div>
    </details>
  );
}
