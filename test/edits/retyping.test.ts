import { expect, test } from "vitest";
import { retypingIn } from "../../src/cells/import/retyping.ts";

const isRetyped = retypingIn({ detected: { format: "csv", encoding: "utf-8" } });

test.each([
  ["007", "7"],
  ["+49", "49"],
  ["1.50", "1.5"],
  ["1.5", "1,5"],
  ["1234.5", "1.234,50"],
  ["1234", "1 234"],
  ["0.123456789012", "0,123456789"],
  ["1000000000000", "1E+12"],
  ["4006381333931", "4,00638E+12"],
  ["12E3", "1.20E+04"],
  ["12345678901234567890", "12345678901234500000"],
  ["5%", "5.00%"],
  ["true", "TRUE"],
  ["false", "FALSCH"],
  ["2024-01-05", "1/5/2024"],
  ["2024-01-05", "05.01.24"],
  ["2024-01-05 14:30:15", "1/5/2024 14:30"],
  ["14:30", "2:30:00 PM"],
  ["3-4", "4-Mar"],
  ["3/4", "2027-03-04"],
  ["1.5", "01. Mai"],
  ["MARCH1", "1-Mar"],
  ["- soft\n- warm", "#NAME?"],
  ["=sum", "'=sum"],
  [" one\ntwo ", "one\r\ntwo"],
  ["caf\u0065\u0301", "caf\u00e9"],
  ["Soft \u2714 warm", "Soft ? warm"],
])("%j comes back as %j with no one typing", (ours, theirs) => {
  expect(isRetyped(ours, theirs)).toBe(true);
});

test.each([
  ["7", "007"],
  ["7", "8"],
  ["1.5", "15"],
  ["1.5", "5.1"],
  ["1.25", "1.3"],
  ["19.99", "20"],
  ["5", "-5"],
  ["5", "5%"],
  ["4006381333931", "4006381333932"],
  ["4006381333931", "4.00639E+12"],
  ["true", "FALSE"],
  ["2024-01-05", "2024-05-01"],
  ["2024-01-05", "1/6/2024"],
  ["2024-01-05", "1/5/2025"],
  ["3-4", "3-5"],
  ["3-4", "3/4"],
  ["10 20", "20-10"],
  ["10-20", "10-120"],
  ["100, 200", "200/100"],
  ["10 x 20", "20 x 10"],
  ["Oak stool", "oak stool"],
  ["Oak  stool", "Oak stool"],
  ["Oak stool.", "Oak stool?"],
  ["Oak stool", ""],
])("%j to %j is an edit", (ours, theirs) => {
  expect(isRetyped(ours, theirs)).toBe(false);
});
