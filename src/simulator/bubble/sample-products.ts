import type { BubbleApp } from "./bubble-app.ts";

const KINDS = ["stool", "lamp", "shelf", "tray", "side table"];
const UPLOADED_AT_ONCE = 150;

/** Most have no material, and they were made in bulk, so their dates tie. */
export function addSampleProducts(app: BubbleApp, count: number): void {
  const first = app.things("product").length;
  const products = Array.from({ length: count }, (_, nth) => ({
    Name: `Oak ${KINDS[(first + nth) % KINDS.length]} ${first + nth}`,
    Material: (first + nth) % 7 === 6 ? "solid oak" : undefined,
    Price: 20 + ((first + nth) % 80),
  }));
  for (let from = 0, nth = 0; from < count; nth++) {
    const size = nth % 20 === 0 ? UPLOADED_AT_ONCE : 1 + (nth % 40);
    app.add("product", products.slice(from, from + size));
    from += size;
  }
}
