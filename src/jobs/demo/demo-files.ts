import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

const MATERIALS = ["Oak", "Walnut", "Linen", "Brass", "Stoneware", "Rattan", "Wool", "Cork", "Marble", "Bamboo"];
const PRODUCTS = [
  ["side table", "Stands 45 cm tall & fits beside any sofa"],
  ["desk lamp", "Tilts, dims and remembers its last setting"],
  ["serving tray", "Raised edges, with room for breakfast for two"],
  ["wall shelf", 'Holds 12 kg on hidden brackets, 24" wide'],
  ["plant stand", "Three legs that stay steady on uneven floors"],
  ["storage box", "Stacks neatly, with a lid that closes quietly"],
];
const COLOURS = ["sand", "slate", "moss", "rust", "crème", "ink", "fog", "clay", "plum", "ochre"];

const JOB = `# Made by \`rowmill demo\`. With OPENAI_API_KEY set, \`rowmill run job.yaml\` would run it for real.
input: catalog.csv
key: SKU
steps:
  copy:
    model: gpt-6-luna
    system: You write plain, accurate shop copy.
    prompt: "Write a title and a description for: {{Product name}}, in {{Colour}}. {{Details | strip_html}}"
    schema:
      type: object
      properties:
        title: { type: string, maxLength: 150 }
        description: { type: string }
    max_output_tokens: 1000
  # A step that names another's column waits for it, row by row.
  german:
    model: gpt-6-luna
    prompt: "Translate into German: {{copy_title}}"
    max_output_tokens: 1000
  photo:
    kind: image
    model: gpt-image-2.5-flare
    when: "{{Featured}}"
    prompt: "{{copy_title}}, in a sunlit living room"
    params: { size: 1024x1024, output_format: jpeg }
outputs:
  - path: catalog.out.csv
  - path: report.html
`;

/** Writes the sample job into a new folder, `rowmill-demo` or the like, and returns the job file's path. Nothing is replaced. */
export async function writeDemoFiles(parent: string, rows: number, addToSteps = ""): Promise<string> {
  let folder = resolve(parent, "rowmill-demo");
  for (let number = 2; existsSync(folder); number++) folder = resolve(parent, `rowmill-demo-${number}`);
  const lines = ["SKU,Product name,Colour,Details,Featured"];
  for (let row = 0; row < rows; row++) {
    const [product = "", details = ""] = PRODUCTS[row % PRODUCTS.length] ?? [];
    const material = MATERIALS[Math.floor(row / PRODUCTS.length) % MATERIALS.length];
    const colour = COLOURS[(row + Math.floor(row / (PRODUCTS.length * MATERIALS.length))) % COLOURS.length];
    const html = `<p>${details.replace("&", "&amp;").replace('"', '""')}.</p>`;
    lines.push(
      `${String(row + 1).padStart(5, "0")},${material} ${product},${colour},"${html}",${row % Math.ceil(rows / 12) === 0 ? "yes" : ""}`,
    );
  }
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, "catalog.csv"), `${lines.join("\n")}\n`);
  await writeFile(
    join(folder, "job.yaml"),
    JOB.replace(/^ {4}model: .*\n/gm, (model) => model + addToSteps),
  );
  return join(folder, "job.yaml");
}
