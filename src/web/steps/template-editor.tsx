import { autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { Decoration, EditorView, keymap, MatchDecorator, placeholder, ViewPlugin } from "@codemirror/view";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { STYLE_NONCE } from "../api.ts";
import { Button } from "../shared/parts.tsx";

export interface Tag {
  name: string;
  tag: string;
}

interface Props {
  label: string;
  hint: string;
  value: string;
  tags: Tag[];
  onChange(value: string): void;
  /** Is offered each column that is clicked, and says whether it has taken it. */
  takes(tag: Tag): boolean;
}

const MARKUP = new MatchDecorator({
  regexp: /\{\{.*?\}\}|\{%.*?%\}/g,
  decoration: Decoration.mark({ class: "markup" }),
});

const markup = ViewPlugin.define(
  (view) => ({
    marks: MARKUP.createDeco(view),
    update(update) {
      this.marks = MARKUP.updateDeco(update, this.marks);
    },
  }),
  { decorations: ({ marks }) => marks },
);

/** Marks what is not plain text, and completes a column's name after two braces. */
export function TemplateEditor(props: Props): VNode {
  const { label, hint, value, tags } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  latest.current = props;

  useLayoutEffect(() => {
    function complete(context: CompletionContext): CompletionResult | null {
      const typed = context.matchBefore(/\{\{[^{}|]*/);
      if (!typed || /^[^{\n]*\}\}/.test(context.state.sliceDoc(context.pos))) return null;
      return {
        from: typed.from + 2,
        options: latest.current.tags.map(({ name, tag }) => ({ label: name, apply: tag.slice(2) })),
      };
    }
    const editor = new EditorView({
      parent: parent.current as HTMLDivElement,
      doc: value,
      extensions: [
        EditorView.cspNonce.of(STYLE_NONCE),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && latest.current.onChange(state.doc.toString()),
        ),
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        autocompletion({ override: [complete], icons: false }),
        placeholder(hint),
        markup,
      ],
      selection: { anchor: value.replaceAll("\r\n", "\n").length },
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  function insert(tag: Tag): void {
    if (latest.current.takes(tag)) return;
    view.current?.dispatch(view.current.state.replaceSelection(tag.tag));
    view.current?.focus();
  }
  return (
    <div class="field">
      <span class="label">{label}</span>
      <div ref={parent} class="template" />
      <fieldset class="chips" aria-label="Insert a column">
        {tags.map((tag) => (
          <Button key={tag.name} onClick={() => insert(tag)}>
            {tag.name}
          </Button>
        ))}
      </fieldset>
    </div>
  );
}
