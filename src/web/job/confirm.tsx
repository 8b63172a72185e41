import type { ComponentChildren, VNode } from "preact";
import { Dialog, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";

interface Question {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  children: ComponentChildren;
  act(): Promise<unknown>;
  onClose(): void;
}

/** For what spends nothing. */
export function Confirm({ title, verb, children, onClose, act }: Question): VNode {
  const action = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <Form onSubmit={() => action.run(() => act().then(onClose))}>
        {children}
        <Notice tone="bad" text={action.error} />
        <div class="actions end">
          <button type="submit" class="primary" disabled={action.isBusy}>
            {verb}
          </button>
        </div>
      </Form>
    </Dialog>
  );
}
