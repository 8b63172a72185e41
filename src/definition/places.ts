import { resolve } from "node:path";

/** As an input it is standard input, and as an output standard output. */
export const STANDARD_STREAM = "-";

export function isUrl(place: string): boolean {
  return /^https?:\/\//i.test(place);
}

export function isBubble(place: string | undefined): boolean {
  return /^bubble:/i.test(place ?? "");
}

/** As the Data API spells it: in small letters, with no spaces. */
export function bubbleTypeOf(place: string): string {
  return place.replace(/^bubble:|\s/gi, "").toLowerCase();
}

/** Whether an input or an output is a file of this machine. */
export function isPath(place: string): boolean {
  return place !== STANDARD_STREAM && !isUrl(place) && !isBubble(place);
}

/** A path is made absolute, and any other place stays as it is written. */
export function placeIn(folder: string, place: string): string {
  return isPath(place) ? resolve(folder, place) : place;
}
