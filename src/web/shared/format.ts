const WHOLE = new Intl.NumberFormat("en-US");
const CENTS = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const SMALL = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumSignificantDigits: 2 });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

export function count(number: number): string {
  return WHOLE.format(number);
}

export function counted(number: number, one: string, many = `${one}s`): string {
  return `${count(number)} ${number === 1 ? one : many}`;
}

export function usd(amount: number): string {
  return (amount > 0 && amount < 0.01 ? SMALL : CENTS).format(amount);
}

export function moment(time: string | number): string {
  return MOMENT.format(new Date(time));
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 100) return `${seconds} s`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A number of dollars as typed, or nothing if it is not one. A comma before one or two last digits is a decimal mark. */
export function typedUsd(text: string): number | undefined {
  const bare = text.replace(/[$\s]|USD/gi, "");
  if (/^\d+,\d\d?$/.test(bare)) return Number(bare.replace(",", "."));
  if (/^\d{1,3}(,\d{3})+\.\d+$/.test(bare)) return Number(bare.replaceAll(",", ""));
  return /^(\d+\.?\d*|\.\d+)$/.test(bare) ? Number(bare) : undefined;
}

export const HOW_TO_TYPE_USD = "Give an amount in US dollars with no thousands mark, such as 1200 or 12.50.";
