import assert from "node:assert/strict";
import { test } from "node:test";
import { type Index, clock, footage, search } from "../src/search.ts";

const index: Index = {
  routes: [
    ["a", "train", "Montréal"],
    ["b", "later", "Laval"],
  ],
  manoeuvres: ["stop", "turn_left"],
  rows: {
    route: [0, 1, 0, 0],
    manoeuvre: [0, 0, 1, 1],
    from_s: [0, 5, 10, 12],
    to_s: [20, 25, 40, 30],
    time: ["2026-05-01 08:00:00", null, "2026-05-02 08:00:00", "2026-05-02 09:00:00"],
    place: ["", "", "", ""],
    confidence: [0.9, 0.8, 0.5, 0.4],
    label: [null, null, null, null],
    record_id: ["", "", "", ""],
  },
};
const all = { words: "", manoeuvres: new Set([0, 1]), confidence: 0 };

test("every word must match the route or the time, whatever its case and accents", () => {
  assert.deepEqual(search(index, { ...all, words: " MONTREAL 05-02 " }), [2, 3]);
  assert.deepEqual(search(index, { ...all, words: "laval 2026" }), []);
});

test("manoeuvre and confidence narrow the matches", () => {
  assert.deepEqual(search(index, { ...all, manoeuvres: new Set([1]), confidence: 0.5 }), [2]);
});

test("overlapping clips of one route are counted once", () => {
  assert.equal(footage(index, search(index, all)), 60);
});

test("a clock shows hours only when there are any", () => {
  assert.deepEqual([0, 245, 3723].map(clock), ["0:00", "4:05", "1:02:03"]);
});
