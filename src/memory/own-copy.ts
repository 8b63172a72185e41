/** For a text that is kept. A cell is a slice of all that was read with it, and would keep all that in memory. */
export function ownCopy(text: string): string {
  return JSON.parse(JSON.stringify(text));
}
