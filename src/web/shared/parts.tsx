import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useWords } from "./server.ts";

interface Parent {
  children: ComponentChildren;
}

/** Shows nothing without a text. */
export function Notice({
  tone,
  text,
  children,
}: Partial<Parent> & { tone: "bad" | "warn" | "calm"; text?: string }): VNode | null {
  const inPageWords = useWords();
  if (!text) return null;
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <p>{inPageWords(text)}</p>
      {children && <div class="actions">{children}</div>}
    </div>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: Partial<Parent> & { title: string }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Busy({ text }: { text: string }): VNode {
  return (
    <p class="busy" role="status">
      {text}
    </p>
  );
}

interface Choices<Value> {
  label: string;
  value: Value;
  options: { value: Value; label: ComponentChildren }[];
  onChange(value: Value): void;
}

export function Segments<Value extends string>({ label, value, options, onChange }: Choices<Value>): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {options.map((option) => (
        <button
          key={option.value}
          type="button"
          aria-pressed={option.value === value}
          onClick={() => onChange(option.value)}
        >
          {option.label}
        </button>
      ))}
    </fieldset>
  );
}

/** Modal while it is rendered. The browser traps the focus, closes it on Escape, and gives the focus back. */
export function Dialog({
  title,
  isWide,
  onClose,
  children,
}: Parent & { title: string; isWide?: boolean; onClose(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} class={isWide ? "wide" : ""} aria-label={title} onCancel={onClose}>
      <header>
        <h2>{title}</h2>
        <button type="button" class="plain" onClick={onClose}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}

interface Pressed extends Parent {
  tone?: "primary" | "plain";
  label?: string;
  disabled?: boolean;
  onClick(): void;
}

export function Button({ tone, label, children, ...rest }: Pressed): VNode {
  return (
    <button type="button" class={tone} aria-label={label} {...rest}>
      {children}
    </button>
  );
}

/** Enter in any field submits it. */
export function Form({ onSubmit, children }: Parent & { onSubmit(): void }): VNode {
  function submit(event: Event): void {
    event.preventDefault();
    onSubmit();
  }
  return (
    <form class="stack" onSubmit={submit}>
      {children}
    </form>
  );
}
