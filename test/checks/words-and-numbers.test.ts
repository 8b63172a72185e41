import fc from "fast-check";
import { expect, test } from "vitest";
import { complaintOf } from "../../src/connectors/sinks/answer-check.ts";
import { numbersNotIn } from "../../src/definition/checks/numbers.ts";
import { missingPhrases, PhraseFinder } from "../../src/definition/checks/words.ts";
import { PackedTexts } from "../../src/memory/packed-texts.ts";

test.each([
  ["best", "The BEST-selling mug", true],
  ["best", "No asbestos, bestowed", false],
  ["best", "ｂｅｓｔ", true],
  ["best", "be\u00adst", true],
  ["anti-aging", "Anti aging cream", true],
  ["free shipping", "Free\u00a0 Shipping!", true],
  ["free shipping", "BPA free. Shipping in a day", false],
  ["100%", "100 % wool", true],
  ["100%", "100 cm", false],
  ["#1", "1 mug", false],
  ["5", "1.5 m", false],
  ["Nike Air", "Nike™ Air", true],
  ["™", "Nike™", true],
  ["world's", "World’s", true],
  ["crème", "CRE\u0300ME", true],
  ["caf", "café", false],
  ["größte", "GRÖSSTE", true],
  ["größte", "GRÖẞTE", true],
  ["лучший", "ЛУЧШИЙ чай", true],
  ["луч", "лучший", false],
  ["καλύτερος", "ΚΑΛΥΤΕΡΟΣ", true],
  ["indirim", "İNDİRİM", true],
  ["أفضل", "أَفْضَل منتج", true],
  ["दवा", "यह दवा है", true],
  ["दव", "यह दवा है", false],
  ["最好", "这是最好的杯子", true],
  ["nike", "新款Nike跑鞋", true],
  ["京都", "東京都の店", false],
  ["京都", "京都の店", true],
  ["セール", "今だけｾｰﾙ中", true],
  ["パン", "パンダのぬいぐるみ", false],
  ["ยา", "เสื้อแขนยาว", false],
  ["ดีที่สุด", "สินค้าที่ดีที่สุดในโลก", true],
  ["최고", "최고의 선물", true],
  ["약", "예약 판매, 약간", false],
])("banned %j in %j: %s", (phrase, text, isFound) => {
  expect(new PhraseFinder(["", "other", phrase]).foundIn(text)).toEqual(isFound ? [phrase] : []);
});

test.each([
  ["Acme, Inc.", "By ACME Inc", true],
  ["Levi's®", "Levis jeans", true],
  ["45 cm", "Stool, 45cm", true],
  ["T-shirt", "A tshirt", true],
  ["H&M", "H & M", true],
  ["Oak", "Soaked cloak", false],
  ["X1", "X1C", false],
  ["15", "1.5", false],
  ["C++", "C", false],
  ["North Joinery", "North Street Joinery", false],
  ["無印良品", "無印良品のノート", true],
  ["나이키", "나이키의 신발", true],
  [" ", "Anything", true],
])("contains %j in %j: %s", (phrase, text, isFound) => {
  expect(missingPhrases([phrase], [text])).toEqual(isFound ? [] : [phrase]);
});

test.each([
  ["1,299.00", "1299"],
  ["1.299,00 €", "1,299"],
  ["1\u202f299", "1'299"],
  ["1,29,999", "129999"],
  ["0.5", "1/2"],
  ["½", ".50"],
  ["1½", "1,5"],
  ["1-1/2", "1.5"],
  ["45cm", "45 cm"],
  ["10x20x30", "10 × 20 × 30"],
  ["٤٥", "45"],
  ["４５", "४५"],
  ["٢٫٥", "2.5"],
  ["007", "7"],
  ["38/40", "38 and 40"],
  ["38,40,42", "38, 40, 42"],
  ["04.01.2027", "2027-01-04"],
  ["5 m²", "5 m2"],
])("%j and %j are the same numbers", (one, other) => {
  expect([numbersNotIn([one], () => other), numbersNotIn([other], () => one)]).toEqual([[], []]);
});

test.each([
  ["7 Chakra", "Seven chakras", []],
  ["24 or 250", "twenty-four, or two hundred and fifty", []],
  ["12 and 2", "a dozen pair", []],
  ["3er-Set", "Drei Tassen", []],
  ["24個", "二十四個", []],
  ["10,000", "10k", []],
  ["1.5 million", "1,500,000", []],
  ["0.33", "⅓", []],
  ["5 m²", "5 square metres", []],
  ["One of a kind, in two tones", "Mug", []],
  ["7 Chakra, 24k Gold", "7 Chakra Bracelet", ["24"]],
  ["1.5 m", "1 of 5", ["1.5"]],
  ["15", "1.5 and 150", ["15"]],
  ["299", "1,299", ["299"]],
  ["5 kg", "2,5 kg", ["5"]],
  ["¾", "0.5", ["3/4"]],
  ["٤٦", "45", ["46"]],
  ["12345678901234567891", "12345678901234567890", ["12345678901234567891"]],
  ["7", "seventy", ["7"]],
])("%j from %j invents %j", (answer, source, invented) => {
  expect(numbersNotIn([answer], () => source)).toEqual(invented);
});

test("any text has its own words and numbers", () => {
  const text = fc.string({ unit: fc.constantFrom(..."0123 ,./-'½²٤é™kßİ最セ한ย\u0301") });
  const passes = fc.property(text, (own) => {
    expect([numbersNotIn([own], () => own), missingPhrases([own], [own])]).toEqual([[], []]);
  });
  fc.assert(passes, { seed: 1, numRuns: 3000 });
});

test("a long complaint keeps something of every fault", () => {
  const complaint = complaintOf(["a".repeat(2000), "Too long.", "b".repeat(900), "Too long."]);
  expect(complaint).toMatch(/^a{400,}… Too long\. b{400,}…$/);
  expect(complaint.length).toBeLessThanOrEqual(1000);
});

test("packed texts come back in any order", () => {
  const packed = new PackedTexts();
  const texts = Array.from({ length: 700 }, (_, nth) => `é\0"${nth}`);
  const indexes = texts.map((text) => packed.push(text));
  expect(indexes.toReversed().map((index) => packed.at(index))).toEqual(texts.toReversed());
});
