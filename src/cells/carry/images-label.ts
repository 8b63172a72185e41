import type { BlobRanges } from "../../blobs/blob-ranges.ts";
import type { Plan } from "../../plan/plan.ts";
import { imagesLabel } from "../../plan/render/image-marks.ts";
import { Field } from "../../plan/requests/request-table.ts";

/** The `imagesLabel` of a cell's own request, or 0 if it has no local image. */
export async function imagesLabelAt(ranges: BlobRanges, { requests, parts }: Plan, position: number): Promise<number> {
  const field = (name: Field): number => requests.get(position, name);
  if (field(Field.wireBytes) === field(Field.length)) return 0;
  return imagesLabel(
    await ranges.read(parts[field(Field.part)] as string, field(Field.offset), field(Field.length), String),
  );
}
