import assert from "node:assert/strict";
import { test } from "node:test";
import { type Facet, Index } from "../src/facets.ts";
import { fromFragment, toFragment } from "../src/link.ts";

function facet(name: string, keys: string[]): Facet {
  return { name, title: name, block: "all", values: keys.map((key) => [key, key]) };
}

for (const sizes of [[1, 0, 1], [32, 64, 31], [0, 33, 700]]) {
  test(`tallies equal a plain count, with classes of ${sizes.join(", ")} records`, () => {
    let state = 1;
    const draw = (below: number) => (state = (state * 48271) % 2147483647) % below;
    const widths = [3, 1, 12, 300];
    const labels = sizes.flatMap((size, one) => Array<number>(size).fill(one));
    const codes = widths.map((width) => Uint16Array.from(labels, () => draw(width)));
    const index = new Index(sizes, widths.map((width) => facet("", Array(width).fill(""))), codes);
    for (let turn = 0; turn < 40; turn++) {
      const description = widths.map((width) => new Set(Array.from({ length: draw(2) * width }, () => draw(width))));
      const classes = [0, 0, 0];
      const facets = widths.map((width) => new Int32Array(width * 3));
      labels.forEach((label, row) => {
        const fits = description.map((picked, at) => !picked.size || picked.has(codes[at][row]));
        if (fits.every(Boolean)) classes[label]++;
        facets.forEach((counts, at) => {
          if (fits.every((fit, other) => fit || other === at)) counts[codes[at][row] * 3 + label]++;
        });
      });
      assert.deepEqual(index.tally(description), { classes, facets });
    }
  });
}

const FACETS = [facet("__proto__", ["a&b=c", "", "100%"]), facet("é (hour)", ["#", "+ x"])];

test("a link gives back the description that made it", () => {
  const description = [new Set([0, 1, 2]), new Set([1])];
  assert.deepEqual(fromFragment(toFragment(description, FACETS), FACETS), { description, ignored: 0 });
});

test("parts of a link that name nothing are counted and left out", () => {
  const read = fromFragment("%&toString=1&__proto__=z&__proto__=", FACETS);
  assert.deepEqual(read, { description: [new Set([1]), new Set()], ignored: 3 });
});
