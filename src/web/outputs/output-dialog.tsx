import type { VNode } from "preact";
import type { Output } from "../../definition/job-schema.ts";
import type { WrittenJob } from "../../definition/written-job.ts";
import type { FileSurvey } from "../../server/api/row-replies.ts";
import { call } from "../api.ts";
import { useJob } from "../job/open-job.ts";
import { ListField, SelectField, TextField } from "../shared/fields.tsx";
import { Busy, Button, Dialog, Form, Notice } from "../shared/parts.tsx";
import { useAction } from "../shared/use-action.ts";
import { useLoaded } from "../shared/use-loaded.ts";
import { useStored } from "../shared/use-stored.ts";

interface OutputForm {
  output: Output;
  /** Its `columns`, or for an import file its `replace`. */
  pairs: [name: string, template: string][];
}

const FORMATS: Record<string, [label: string, path: string]> = {
  merchant: ["Google Merchant Center feed", "feed.tsv"],
  "merchant-xml": ["Google Merchant Center feed, as XML", "feed.xml"],
  meta: ["Meta catalog feed", "meta.csv"],
  shopify: ["Shopify import", "import.csv"],
  woocommerce: ["WooCommerce import", "import.csv"],
};
const ATTRIBUTES = [
  "id",
  "structured_title",
  "structured_description",
  "title",
  "description",
  "link",
  "image_link",
  "lifestyle_image_link",
  "price",
  "availability",
  "brand",
  "gtin",
  "color",
  "material",
  "google_product_category",
  "product_type",
];

function isImport({ format, replace }: Output): boolean {
  return format === "shopify" || format === "woocommerce" || replace !== undefined;
}

function outputFormOf(output: Output): OutputForm {
  return { output, pairs: Object.entries(output.replace ?? output.columns ?? {}) };
}

export function OutputDialog({ name }: { name: string }): VNode {
  const { job, definition, preview, edit, show } = useJob();
  const action = useAction();
  const [typed, setTyped] = useStored<OutputForm>(`output ${job.id} ${name}`);
  const { value: survey, error } = useLoaded(
    async () => (name ? undefined : call<FileSurvey>("GET", `jobs/${job.id}/survey`)),
    [],
  );
  const { columns = [], results = [] } = preview.value ?? {};
  const close = (): void => show({ output: undefined });

  /** The recipe's, if the job still has the steps that it reads. Else the least that such an output needs. */
  function proposed(format: string): OutputForm {
    const recipe = (JSON.parse(survey?.extras ?? "{}") as Partial<WrittenJob>).outputs?.find(
      (each) => each.format === format,
    );
    const [step = ""] = Object.keys(JSON.parse(survey?.recipe ?? "{}").steps ?? {});
    if (recipe && ["title", "description"].every((field) => results.some((each) => each.name === `${step}_${field}`)))
      return outputFormOf(recipe);
    const output = { path: FORMATS[format]?.[1] ?? "", format } as Output;
    const made = results.find(({ is_picture }) => !is_picture)?.tag ?? "";
    const id = columns.find((column) => column.name === (definition?.key ?? survey?.keys[0]))?.tag ?? "";
    return {
      output,
      pairs: isImport(output)
        ? [[format === "shopify" ? "Title" : "Name", made]]
        : [
            ["id", id],
            [format === "meta" ? "title" : "structured_title", made],
          ],
    };
  }
  const saved = definition?.outputs?.find(({ path }) => path === name);
  if (!name && !survey && !error)
    return (
      <Dialog title="New output" onClose={close}>
        <Busy text="Reading the rows" />
      </Dialog>
    );
  const form = typed ?? (saved ? outputFormOf(saved) : proposed("merchant"));
  const { output, pairs } = form;
  const set = (changes: Partial<Output>): void => setTyped({ ...form, output: { ...output, ...changes } });

  async function store(made: Output[]): Promise<void> {
    await edit((latest) => {
      const all = latest.outputs ?? [];
      const others = all.filter(({ path }) => path !== name);
      if (others.some(({ path }) => path === made[0]?.path)) throw new Error("Another output has that name.");
      return {
        ...latest,
        outputs:
          others.length < all.length ? all.flatMap((each) => (each.path === name ? made : each)) : [...all, ...made],
      };
    });
    setTyped(undefined);
    close();
  }
  const filled = pairs.filter(([key]) => key.trim()).map(([key, template]) => [key.trim(), template]);
  const made = {
    ...output,
    [isImport(output) ? "replace" : "columns"]: filled.length > 0 ? Object.fromEntries(filled) : undefined,
  };
  const tags = [...results, ...columns].map(({ tag }) => tag);
  return (
    <Dialog title={name ? `Output ${name}` : "New output"} isWide onClose={close}>
      <Form onSubmit={() => action.run(() => store([made]))}>
        <div class="side-by-side">
          {!name && (
            <SelectField
              label="Kind"
              value={output.format ?? ""}
              options={Object.entries(FORMATS).map(([format, [label]]) => [format, label])}
              onChange={(format) => setTyped(proposed(format))}
            />
          )}
          <TextField
            label="File name"
            hint={name && "Another name gives another link."}
            value={output.path}
            onChange={(path) => set({ path })}
          />
          {/^(merchant|meta)/.test(output.format ?? "") && (
            <SelectField
              label="It is"
              value={output.mode ?? "supplemental"}
              options={[
                ["supplemental", "Added to a feed that you already have"],
                ["primary", "The whole feed"],
              ]}
              onChange={(mode) => set({ mode: mode as Output["mode"] })}
            />
          )}
        </div>
        {JSON.stringify(pairs).includes("shop.example.com") && (
          <Notice
            tone="warn"
            text="Put your shop's own address in place of shop.example.com, and check the currency and the brand."
          />
        )}
        <ListField<[string, string]>
          noun="column"
          items={pairs}
          blank={["", ""]}
          onChange={(next) => setTyped({ ...form, pairs: next })}
          line={([key, template], change) => (
            <>
              <TextField
                label={isImport(output) ? "Replaces" : "Attribute"}
                suggestions={isImport(output) ? columns.map((column) => column.name) : ATTRIBUTES}
                value={key}
                onChange={(next) => change([next, template])}
              />
              <TextField label="Value" suggestions={tags} value={template} onChange={(next) => change([key, next])} />
            </>
          )}
        />
        <TextField
          label="Only rows with something in"
          hint="Choose a step's approved column to publish only what you have approved."
          suggestions={[...new Set(results.map(({ step }) => `{{${step}_approved}}`)), ...tags]}
          value={output.when ?? ""}
          onChange={(when) => set({ when })}
        />
        <footer class="stack">
          <Notice tone="bad" text={action.error} />
          <div class="actions">
            {name && (
              <Button tone="plain" onClick={() => action.run(() => store([]))}>
                Remove output
              </Button>
            )}
            <span class="spacer" />
            <button type="submit" class="primary" disabled={action.isBusy}>
              Save to draft
            </button>
          </div>
        </footer>
      </Form>
    </Dialog>
  );
}
