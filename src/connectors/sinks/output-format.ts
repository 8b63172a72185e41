import type { Output } from "../../definition/job-schema.ts";
import { isUrl, STANDARD_STREAM } from "../../definition/places.ts";
import { RowmillError } from "../../problems/rowmill-error.ts";
import { formatOfPath } from "../formats/table-format.ts";

export type OutputFormat = NonNullable<Output["format"]>;
export type FeedFormat = "merchant" | "merchant-xml" | "meta";
export type ShopFormat = "shopify" | "woocommerce";

/** Throws `unknown_output_format`. */
export function outputFormat({ format, path }: Output): OutputFormat {
  const known = format ?? (path === STANDARD_STREAM ? "csv" : /\.html?$/i.test(path) ? "report" : formatOfPath(path));
  if (known) return known;
  if (isUrl(path))
    throw new RowmillError("unknown_output_format", "An output cannot be a URL. Write a file, and publish that.");
  throw new RowmillError(
    "unknown_output_format",
    `The name ${path} does not say which format to write. End it in .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .html, or give the output a "format".`,
  );
}

export function isFeed(format: OutputFormat | undefined): format is FeedFormat {
  return format === "merchant" || format === "merchant-xml" || format === "meta";
}

export function isShop(format: OutputFormat | undefined): format is ShopFormat {
  return format === "shopify" || format === "woocommerce";
}
