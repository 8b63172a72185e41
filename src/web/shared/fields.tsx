import type { VNode } from "preact";
import { useId } from "preact/hooks";
import { capitalised, HOW_TO_TYPE_USD, typedUsd } from "./format.ts";
import { Button } from "./parts.tsx";

interface Labelled {
  label: string;
  hint?: string;
}

interface Typed extends Labelled {
  value: string;
  onChange(value: string): void;
}

/** The hint describes the control, and is no part of its name. */
export function Field({
  label,
  hint,
  control,
}: Labelled & { control(ids: { id: string; "aria-describedby"?: string }): VNode }): VNode {
  const id = useId();
  return (
    <div class="field">
      <label class="label" for={id}>
        {label}
      </label>
      {control({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && (
        <span id={`${id}-hint`} class="hint">
          {hint}
        </span>
      )}
    </div>
  );
}

export function TextField({
  value,
  onChange,
  placeholder,
  lines,
  suggestions,
  ...labels
}: Typed & { placeholder?: string; lines?: number; suggestions?: string[] }): VNode {
  const shared = {
    value,
    placeholder,
    onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value),
  };
  return (
    <Field
      {...labels}
      control={(ids) =>
        lines ? (
          <textarea {...ids} {...shared} rows={lines} />
        ) : (
          <>
            <input {...ids} {...shared} spellcheck={false} list={`${ids.id}-list`} />
            <datalist id={`${ids.id}-list`}>
              {suggestions?.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          </>
        )
      }
    />
  );
}

export function DollarsField({ value, onChange, label, hint }: Typed): VNode {
  const isWrong = value.trim() !== "" && typedUsd(value) === undefined;
  return (
    <Field
      label={label}
      hint={isWrong ? HOW_TO_TYPE_USD : hint}
      control={(ids) => (
        <span class="dollars">
          <input
            {...ids}
            inputMode="decimal"
            aria-invalid={isWrong}
            value={value}
            onInput={(event) => onChange(event.currentTarget.value)}
          />
        </span>
      )}
    />
  );
}

export type Option = string | [value: string, label: string];

/** A value that is not among the options is shown as one, so that it is neither hidden nor lost. */
export function SelectField({ value, onChange, options, ...labels }: Typed & { options: Option[] }): VNode {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([each]) => each === value)) pairs.push([value, value]);
  return (
    <Field
      {...labels}
      control={(ids) => (
        <select {...ids} value={value} onChange={(event) => onChange(event.currentTarget.value)}>
          {pairs.map(([each, text]) => (
            <option key={each} value={each}>
              {text}
            </option>
          ))}
        </select>
      )}
    />
  );
}

export function Tick({
  label,
  checked,
  onChange,
}: {
  label: string;
  checked: boolean;
  onChange(checked: boolean): void;
}): VNode {
  return (
    <label class="tick">
      <input type="checkbox" checked={checked} onChange={(event) => onChange(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

export function FileButton({ label, onFile }: { label: string; onFile(file: File): void }): VNode {
  function take({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    const file = currentTarget.files?.[0];
    if (file) onFile(file);
    currentTarget.value = "";
  }
  return (
    <label class="button">
      <input type="file" class="unseen" onChange={take} />
      {label}
    </label>
  );
}

interface Listed<Item> {
  /** What one is called, as in "Add a check". */
  noun: string;
  items: Item[];
  blank: Item;
  onChange(items: Item[]): void;
  line(item: Item, change: (next: Item) => void, nth: number): VNode;
}

export function ListField<Item>({ noun, items, blank, onChange, line }: Listed<Item>): VNode {
  return (
    <div class="list-field">
      {items.map((item, nth) => (
        <fieldset key={nth} aria-label={`${capitalised(noun)} ${nth + 1}`}>
          {line(item, (next) => onChange(items.with(nth, next)), nth)}
          <Button tone="plain" label={`Remove ${noun} ${nth + 1}`} onClick={() => onChange(items.toSpliced(nth, 1))}>
            Remove
          </Button>
        </fieldset>
      ))}
      <Button onClick={() => onChange([...items, blank])}>Add a {noun}</Button>
    </div>
  );
}
