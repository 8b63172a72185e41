import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JsonObject } from "../../json/json.ts";
import type { Preview } from "../../server/api/row-replies.ts";
import { typedUsd } from "../shared/format.ts";
import { Field } from "../shared/parts.tsx";
import type { EditedStep } from "./edited-job.ts";
import type { OfStep } from "./prompt-form.tsx";

interface Props extends OfStep {
  columns: Preview["columns"];
  keyColumn: string;
  onKey(column: string): void;
}

function fieldsOf({ schema }: EditedStep): JsonObject {
  return (schema?.properties ?? {}) as JsonObject;
}

function schemaOf(typed: string, step: EditedStep): EditedStep["schema"] {
  const names = typed.split(",").flatMap((name) => name.trim() || []);
  const properties = Object.fromEntries(names.map((name) => [name, fieldsOf(step)[name] ?? { type: "string" }]));
  return names.length > 0 ? { type: "object", properties } : undefined;
}

export function MoreSettings({ step, onStep, columns, keyColumn, onKey }: Props): VNode {
  const { kind = "text" } = step;
  const images = [step.images ?? []].flat().join();
  const choose = (value: string, options: string[][], onChoice: (value: string) => void): VNode => (
    <select value={value} onChange={(event) => onChoice(event.currentTarget.value)}>
      {[["", "None"], ...options].map(([option, label]) => (
        <option key={option} value={option}>
          {label}
        </option>
      ))}
    </select>
  );
  function onPrice(side: "input" | "output", text: string): void {
    // Half a price is sent as it is, and the server says what it lacks.
    const price = { ...step.price, [side]: typedUsd(text) };
    onStep({
      price: price.input === undefined && price.output === undefined ? undefined : (price as EditedStep["price"]),
    });
  }

  return (
    <details>
      <summary>More settings</summary>
      <div class="stack" key={kind}>
        {kind === "text" && (
          <>
            <Field label="Instructions" hint="The system prompt, sent with every row.">
              <textarea
                rows={2}
                value={step.system ?? ""}
                onInput={(event) => onStep({ system: event.currentTarget.value })}
              />
            </Field>
            <Field label="Fields of the answer" hint="Names with commas between. Each becomes a column of its own.">
              <Typed
                first={Object.keys(fieldsOf(step)).join(", ")}
                placeholder="title, description"
                onText={(text) => onStep({ schema: schemaOf(text, step) })}
              />
            </Field>
            <Field label="Most output tokens" hint="For one answer. It gives the job a cost that it cannot pass.">
              <Typed
                first={String(step.max_output_tokens ?? "")}
                placeholder="800"
                // The server reads a number inside a string, and says what is wrong with it.
                onText={(text) => onStep({ max_output_tokens: text.trim() })}
              />
            </Field>
          </>
        )}
        <div class="side-by-side">
          <Field label="Key column" hint="It identifies a row, as a SKU does.">
            {choose(
              keyColumn,
              columns.map(({ name }) => [name, name]),
              onKey,
            )}
          </Field>
          {kind !== "embedding" && (
            <Field label="Image column" hint="It holds the URL of an image to send.">
              {choose(
                images,
                columns.map(({ name, tag }) => [tag, name]),
                (tag) => onStep({ images: tag }),
              )}
            </Field>
          )}
        </div>
        <Field label="Provider parameters" hint="As JSON, under the provider's own names.">
          <Typed
            first={typeof step.params === "object" ? JSON.stringify(step.params) : (step.params ?? "")}
            placeholder={
              kind === "image"
                ? '{"size": "1024x1024"}'
                : kind === "text"
                  ? '{"reasoning": {"effort": "low"}}'
                  : '{"dimensions": 256}'
            }
            // The server reads JSON inside a string, and says what is wrong with it.
            onText={(text) => onStep({ params: text })}
          />
        </Field>
        <div class="side-by-side">
          {(["input", "output"] as const).map((side) => (
            <Field key={side} label={`Price of ${side}`} hint="Per million tokens, if rowmill does not know it.">
              <span class="dollars">
                <Typed first={String(step.price?.[side] ?? "")} onText={(text) => onPrice(side, text)} />
              </span>
            </Field>
          ))}
        </div>
      </div>
    </details>
  );
}

/** Keeps its text as it is typed, where the setting that is read from it would be spelt otherwise. */
function Typed({
  first,
  placeholder,
  onText,
}: {
  first: string;
  placeholder?: string;
  onText(text: string): void;
}): VNode {
  const [text, setText] = useState(first);
  return (
    <input
      spellcheck={false}
      placeholder={placeholder}
      value={text}
      onInput={({ currentTarget: { value } }) => {
        setText(value);
        onText(value);
      }}
    />
  );
}
