/** Raw scores to a decision: the port of roadproof/models/calibration.py and thresholds.py. */

export interface Calibration {
  scale: number;
  shift: number[];
}

export interface Thresholds {
  focus: number;
  costs: number[][] | null;
  flag_from: number | null;
  abstain_below: number;
}

export interface Decision {
  predicted: number;
  abstained: boolean;
}

const FLOOR = 1e-12;

/** `raw` has a score for each class. */
export function probabilities(raw: number[], { scale, shift }: Calibration): number[] {
  return softmax(softmax(raw).map((chance, at) => scale * Math.log(Math.max(chance, FLOOR)) + shift[at]));
}

/** A tie goes to the first class. */
export function decide(chances: number[], { focus, costs, flag_from, abstain_below }: Thresholds): Decision {
  let merits = chances;
  if (costs) {
    merits = chances.map((_, said) => chances.reduce((merit, chance, actual) => merit - chance * costs[actual][said], 0));
  } else if (flag_from !== null) {
    merits = chances.map((chance, at) => (at !== focus ? chance : chance >= flag_from ? Infinity : -1));
  }
  return { predicted: merits.indexOf(Math.max(...merits)), abstained: Math.max(...chances) < abstain_below };
}

function softmax(scores: number[]): number[] {
  const top = Math.max(...scores);
  const weights = scores.map((score) => Math.exp(score - top));
  const total = weights.reduce((a, b) => a + b);
  return weights.map((weight) => weight / total);
}
