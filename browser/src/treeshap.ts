/** Exact TreeSHAP for one record, from the plan and by the method of roadproof/explain/treeshap.py. */

const WHOLE = [
  "feature", "left", "right", "gate", "first_word", "words", "nan_left", "zero_left",
  "split_start", "category_words", "points",
] as const;
const REAL = ["threshold", "share", "earlier_share", "leaf_value", "expected", "chances", "weights"] as const;
export const PLAN_ARRAYS: string[] = [...WHOLE, ...REAL];

type Plan = Record<(typeof WHOLE)[number], Int32Array> & Record<(typeof REAL)[number], Float64Array>;

export interface Explanation {
  /** Each output's raw score, from the leaves that the record reaches. */
  raw: number[];
  /** For each output, every input's contribution and then the expected value. */
  shap: Float64Array[];
}

/** LightGBM reads any value this close to zero as zero. */
const ZERO = Math.fround(1e-35);

export class Forest {
  private readonly plan: Plan;
  private readonly mostPoints: number;
  // Scratch for one tree, whose nodes are its splits and then its leaves.
  private readonly agrees: Uint8Array;
  private readonly next: Int32Array;
  private readonly pull: Float64Array;
  // These have a slot for each node and point.
  private readonly mean: Float64Array;
  private readonly reach: Float64Array;
  private readonly scale: Float64Array;

  constructor(arrays: Record<string, ArrayLike<number>>) {
    this.plan = Object.fromEntries([
      ...WHOLE.map((name) => [name, Int32Array.from(arrays[name])]),
      ...REAL.map((name) => [name, Float64Array.from(arrays[name])]),
    ]);
    const { points, split_start: starts } = this.plan;
    this.mostPoints = points.reduce((a, b) => Math.max(a, b));
    const nodes = 2 * points.reduce((most, _, tree) => Math.max(most, starts[tree + 1] - starts[tree]), 0) + 1;
    this.agrees = new Uint8Array(nodes).fill(1);
    this.next = new Int32Array(nodes);
    this.pull = new Float64Array(nodes);
    [this.mean, this.reach, this.scale] = [0, 1, 2].map(() => new Float64Array(nodes * this.mostPoints));
  }

  explain(inputs: Float64Array): Explanation {
    const { expected, points, split_start: starts, leaf_value: leaves } = this.plan;
    const values = inputs.map((value) => (Math.abs(value) <= ZERO ? 0 : value));
    const raw = Array.from(expected, () => 0);
    const shap = Array.from(expected, (mean) => new Float64Array(inputs.length + 1).fill(mean, -1));
    for (let tree = 0; tree < points.length; tree++) {
      const [first, output] = [starts[tree], tree % expected.length];
      const size = starts[tree + 1] - first;
      raw[output] += leaves[first + tree + this.route(first, size, values)];
      this.passUp(first, size, points[tree], first + tree);
      this.passDown(first, size, points[tree], shap[output]);
    }
    return { raw, shap };
  }

  /** Sets each split's pull, and returns the leaf that the record reaches. */
  private route(first: number, size: number, values: Float64Array): number {
    const { plan, agrees, next, pull } = this;
    for (let node = 0, split = first; node < size; node++, split++) {
      const goesLeft = this.goesLeft(split, values[plan.feature[split]]);
      const soFar = agrees[plan.gate[split]];
      agrees[plan.left[split]] = soFar & goesLeft;
      agrees[plan.right[split]] = soFar & ~goesLeft;
      pull[node] = soFar * (goesLeft - plan.share[split]);
      next[node] = goesLeft ? plan.left[split] : plan.right[split];
    }
    let node = 0;
    while (node < size) node = next[node];
    return node - size;
  }

  private goesLeft(split: number, value: number): number {
    const { plan } = this;
    if (plan.words[split]) {
      if (!(value > -1 && value < 32 * plan.words[split])) return 0;
      return (plan.category_words[plan.first_word[split] + (value >> 5)] >> (value & 31)) & 1;
    }
    if (Number.isNaN(value)) return plan.nan_left[split];
    return value === 0 ? plan.zero_left[split] : +(value <= plan.threshold[split]);
  }

  /** Each node's mean output at each point. */
  private passUp(first: number, size: number, points: number, firstLeaf: number): void {
    const { plan, pull, mean, scale } = this;
    const { chances } = plan;
    const rule = points * this.mostPoints;
    for (let leaf = 0, slot = size * points; leaf <= size; leaf++) {
      const value = plan.leaf_value[firstLeaf + leaf];
      for (let point = 0; point < points; point++) mean[slot++] = value;
    }
    for (let node = size - 1, split = first + node; node >= 0; node--, split--) {
      const here = node * points, left = plan.left[split] * points, right = plan.right[split] * points;
      const share = plan.share[split], earlier = plan.earlier_share[split], pulled = pull[node];
      for (let point = 0; point < points; point++) {
        const chance = chances[rule + point], base = mean[right + point];
        const scaled = (scale[here + point] = 1 / (chance + (1 - chance) * earlier));
        mean[here + point] = base + (share + chance * scaled * pulled) * (mean[left + point] - base);
      }
    }
  }

  /** Adds each split's integrated slope to its input's total. */
  private passDown(first: number, size: number, points: number, totals: Float64Array): void {
    const { plan, pull, mean, reach, scale } = this;
    const { chances, weights } = plan;
    const rule = points * this.mostPoints;
    for (let point = 0; point < points; point++) reach[point] = 1;
    for (let node = 0, split = first; node < size; node++, split++) {
      const here = node * points, left = plan.left[split] * points, right = plan.right[split] * points;
      const share = plan.share[split], pulled = pull[node];
      let slope = 0;
      for (let point = 0; point < points; point++) {
        const reached = reach[here + point], scaled = scale[here + point];
        slope += weights[rule + point] * scaled * scaled * reached * (mean[left + point] - mean[right + point]);
        const toLeft = reached * (share + chances[rule + point] * scaled * pulled);
        reach[left + point] = toLeft;
        reach[right + point] = reached - toLeft;
      }
      totals[plan.feature[split]] += slope * plan.earlier_share[split] * pulled;
    }
  }
}
