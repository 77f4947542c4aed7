import assert from "node:assert/strict";
import { test } from "node:test";
import { decide, probabilities } from "../src/decision.ts";
import { factor, placeDominates, strongest } from "../src/reasons.ts";
import { Forest } from "../src/treeshap.ts";

function assertClose(found: ArrayLike<number>, expected: number[]): void {
  assert.equal(found.length, expected.length);
  expected.forEach((value, at) => assert.ok(Math.abs(found[at] - value) < 1e-12, `${found[at]} is not ${value}`));
}

// 8 if input 0 is at most 1 and input 1 is category 31, each true of half the rows. Then a lone leaf of 1.
const both = new Forest({
  feature: [0, 1], left: [1, 3], right: [2, 4], gate: [0, 0], threshold: [1, 0],
  first_word: [0, 0], words: [0, 1], category_words: [2 ** 31], nan_left: [0, 0], zero_left: [1, 0],
  share: [0.5, 0.5], earlier_share: [1, 1], split_start: [0, 2, 2], leaf_value: [0, 8, 0, 1],
  expected: [3], points: [1, 0], chances: [0, 0.5], weights: [0, 1],
});

test("two conditions that are both needed share the credit", () => {
  const { raw, shap } = both.explain(Float64Array.of(1, 31));
  assert.deepEqual(raw, [9]);
  assertClose(shap[0], [3, 3, 3]);
});

test("a blank follows its own branch, and takes the blame", () => {
  assertClose(both.explain(Float64Array.of(NaN, 31)).shap[0], [-3, 1, 3]);
  assertClose(both.explain(Float64Array.of(0, NaN)).shap[0], [1, -3, 3]);
});

test("calibration scales and shifts the log odds", () => {
  assertClose(probabilities([0, Math.log(3)], { scale: 2, shift: [Math.log(9), 0] }), [0.5, 0.5]);
});

test("the decision is the likeliest class, the cheapest, or a flag from its threshold up", () => {
  const plain = { focus: 2, costs: null, flag_from: null, abstain_below: 0.5 };
  const chances = [0.3, 0.5, 0.2];
  assert.deepEqual(decide(chances, plain), { predicted: 1, abstained: false });
  assert.deepEqual(decide([0.4, 0.4, 0.2], plain), { predicted: 0, abstained: true });
  assert.equal(decide(chances, { ...plain, costs: [[0, 1, 1], [1, 0, 1], [9, 9, 0]] }).predicted, 2);
  assert.equal(decide(chances, { ...plain, flag_from: 0.2 }).predicted, 2);
  assert.equal(decide([0.1, 0.3, 0.6], { ...plain, flag_from: 0.7 }).predicted, 1);
});

test("the reasons that are not listed are added up as one", () => {
  assert.deepEqual(strongest([1, -5, 0.5, 3], 2), [
    { field: 1, effect: -5 }, { field: 3, effect: 3 }, { field: null, effect: 1.5 },
  ]);
  assert.equal(factor(-Math.LN2).verb, "divides the odds by 2.00");
});

test("place dominates when it outweighs every other block", () => {
  const fields = [{ block: "all", place: true }, { block: "all", place: false }, { block: "time", place: false }];
  assert.equal(placeDominates([-3, 2, 2], fields), true);
  assert.equal(placeDominates([1, 2, 0], fields), false);
  assert.equal(placeDominates([0, 0, 0], fields), false);
});
