import { readFileSync } from "node:fs";

/** Made by pdf-lib. The first has 7 pages in a compressed object stream. The last opens without a password. */
export const PDF_FIXTURES = Object.fromEntries(
  ["object-streams", "password", "restricted"].map((name) => [name, readFileSync(`test/fixtures/pdfs/${name}.pdf`)]),
) as Record<"object-streams" | "password" | "restricted", Buffer>;

/** Blank pages. `comment` makes its bytes differ, or makes it large. */
export function pdfOf(pages: number, comment = ""): Buffer {
  const kids = Array.from({ length: pages }, (_, page) => `${page + 3} 0 R`);
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages}/Kids[${kids.join(" ")}]>>`,
    ...kids.map(() => "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]>>"),
  ];
  let text = `%PDF-1.4\n%${comment}\n`;
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<</Size ${objects.length + 1}/Root 1 0 R>>\nstartxref\n${text.length}\n%%EOF\n`;
  return Buffer.from(text + table + trailer);
}
