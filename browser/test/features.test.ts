import assert from "node:assert/strict";
import { test } from "node:test";
import { encoder, type Input, type Lookup, type Value } from "../src/features.ts";

function input(kind: string, more: Partial<Input> = {}): Input {
  return { name: kind, kind, fields: ["a"], levels: [], lookup: null, column: null, ...more };
}

function read(one: Input, values: Value[], lookups: Lookup[] = []): number[] {
  const encode = encoder({ inputs: [one], lookups }, ["a"]);
  return values.map((value) => encode([value])[0]);
}

test("a category is found whatever its case, blank is a level, and an unseen one is blank", () => {
  const category = input("category", { levels: ["", "__proto__", "été"] });
  assert.deepEqual(read(category, [null, "__proto__", "ÉTÉ", "constructor"]), [0, 1, 2, NaN]);
});

test("blanks and infinities are not numbers, and true is 1", () => {
  assert.deepEqual(read(input("number"), [null, Infinity, true, false, -2.5]), [NaN, NaN, 1, 0, -2.5]);
});

test("dates and times give their hour, weekday from Monday, and month", () => {
  assert.deepEqual(read(input("hour"), ["2024-02-29T23:30", "00:15", null]), [23.5, 0.25, NaN]);
  assert.deepEqual(read(input("weekday"), ["2024-01-01", "2023-12-31T23:59", null]), [0, 6, NaN]);
  assert.deepEqual(read(input("month"), ["2024-01-01", "2023-12-31T23:59", null]), [1, 12, NaN]);
});

test("a rate is shrunk toward the prior, which is all that an unseen key gets", () => {
  const table = { fields: ["a"], widths: [10], keys: ["-1", "0"], counts: [[0, 6], [2, 0]], prior: [0.5, 0.5], strength: 2 };
  assert.deepEqual(read(input("rate", { lookup: 0, column: 1 }), [-0.1, -0, 10, null], [table]), [7 / 8, 1 / 4, 0.5, 0.5]);
  assert.deepEqual(read(input("count", { lookup: 0, column: 2 }), [-10, 9.9, 10], [table]), [6, 2, 0]);
});

test("a kind or a setting that the port does not know is refused", () => {
  assert.throws(() => read(input("tide"), []), /does not know: tide/);
  assert.throws(() => read({ ...input("number"), offset: 1 } as Input, []), /does not know: offset/);
});
