import type { JsonText } from "../json/json.ts";
import { isAmbiguousNumber, numberOf } from "./typed-text.ts";

/** Currencies that shops write as words. Signs and ISO codes are known to the runtime. */
const WORDS = /^(?:грн|гривень|руб|р|лв|тг|дин|zł|kč|kr|ft|lei|kn|din|s?fr|tl|rs|rp|rm|r|euros?|円|元|원)\.?$/i;
const SIGN = /^[A-Z]{0,3}\p{Sc}$/u;
/** Where these are used, a comma is never the decimal mark. */
const THOUSANDS_COMMA = /[$£¥￥₹₩円元원]|USD|GBP|JPY|CNY|INR|KRW|AUD/i;
/** A minus may stand on either side of the currency, and ",-" stands for no cents. */
const PRICE = /^([+-]?)([^\d\s+-]{0,7}?)\s?([+-]?)(\d(?:[\d.,'’\s]*\d)?)(?:[.,:][-–—]{1,2})?\s?([^\d\s]{0,7})$/;
const LAKHS = /^\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?$/;
const EITHER_POINT = /^[1-9]\d{0,2}\.\d{3}$/;
const FULL_WIDTH = /[！-～]/g;
const MAX_PRICE_CHARACTERS = 60;

let isoCodes: Set<string> | undefined;

/** What text means as a number, or the two numbers that it could mean. */
type Amount = { number: number | JsonText } | { readings: [string, string] };

/** Reads a number, or a price as shops write it: `$35.00`, `1 299,00 грн`, `29.90 USD`, `35,-`, `(12.50)`. */
export function amountOf(text: string): Amount | undefined {
  const plain = numberOf(text);
  if (plain !== undefined) return { number: plain };
  const written = text
    .trim()
    .replace(FULL_WIDTH, (wide) => wide.normalize("NFKC"))
    .replace("−", "-")
    .replace(/^\((.+)\)$/, "-$1");
  const parts = written.length > MAX_PRICE_CHARACTERS ? null : PRICE.exec(written);
  if (!parts) return undefined;
  const [, outerSign = "", before = "", innerSign = "", digits = "", after = ""] = parts;
  if (![before, after].every((currency) => currency === "" || isCurrency(currency))) return undefined;
  const sign = outerSign + innerSign;
  const currency = before + after;
  const hasThousands = LAKHS.test(digits) || (isAmbiguousNumber(digits) && THOUSANDS_COMMA.test(currency));
  // 1.299 € is a television in one shop and a litre of petrol in another.
  if (!hasThousands && (isAmbiguousNumber(digits) || (currency !== "" && EITHER_POINT.test(digits))))
    return { readings: [sign + digits.replace(/[.,]/, ""), sign + digits.replace(",", ".")] };
  const number = numberOf(sign + (hasThousands ? digits.replaceAll(",", "") : digits));
  return number === undefined ? undefined : { number };
}

function isCurrency(text: string): boolean {
  isoCodes ??= new Set(Intl.supportedValuesOf("currency"));
  return SIGN.test(text) || WORDS.test(text) || isoCodes.has(text) || /^(?:usd|eur|gbp)$/.test(text);
}
