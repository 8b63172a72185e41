export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** "1 row", "3,000 rows". */
export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}

/** In cents, or to two figures when that would show nothing. */
export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.1) return `$${usd.toFixed(Math.min(8, 1 - Math.floor(Math.log10(usd))))}`;
  const [dollars, cents] = usd.toFixed(2).split(".");
  return `$${formatCount(Number(dollars))}.${cents}`;
}

export function formatMinute(isoTime: string): string {
  return `${isoTime.slice(0, 16).replace("T", " ")} UTC`;
}
