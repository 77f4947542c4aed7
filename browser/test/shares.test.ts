import assert from "node:assert/strict";
import { test } from "node:test";
import { comparison, smallCountWarning, wilson } from "../src/shares.ts";
import { percent } from "../src/wording.ts";

test("each end of the interval is 1.96 of its own standard errors from the share", () => {
  for (const end of wilson(3, 40)) {
    assert.equal((Math.abs(end - 3 / 40) / Math.sqrt((end * (1 - end)) / 40)).toFixed(4), "1.9600");
  }
  assert.deepEqual([wilson(0, 7)[0], wilson(7, 7)[1]], [0, 1]);
});

test("a ratio to the base rate is claimed only if the interval excludes it", () => {
  assert.match(comparison("fatal", 2, 10, 0.1), /cannot be told apart/);
  assert.match(comparison("fatal", 200, 1000, 0.1), /2\.00 times the base rate of 10\.0%/);
});

test("few records, or few of the outcome among many, are warned of", () => {
  assert.match(smallCountWarning("fatal", 20, 29), /fewer than 30/);
  assert.match(smallCountWarning("fatal", 9, 5000), /occurs in 9/);
  assert.equal(smallCountWarning("fatal", 10, 30), "");
});

test("a share is never rounded to none or all", () => {
  assert.deepEqual([0, 1e-6, 0.0042, 0.5, 0.99999, 1].map(percent), ["0%", "<0.01%", "0.42%", "50.0%", ">99.9%", "100%"]);
});
