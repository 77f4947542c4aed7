/** What a count of outcomes does and does not show. */
import { count, percent, times } from "./wording.ts";

const Z_95 = 1.959963984540054;
export const FEWEST_RECORDS = 30;
const FEWEST_OUTCOMES = 10;

export function sum(counts: Iterable<number>): number {
  let total = 0;
  for (const one of counts) total += one;
  return total;
}

/** The 95% Wilson interval, for at least one trial. */
export function wilson(hits: number, trials: number): [low: number, high: number] {
  const centre = hits + Z_95 ** 2 / 2;
  const reach = Z_95 * Math.sqrt((hits * (trials - hits)) / trials + Z_95 ** 2 / 4);
  const scale = trials + Z_95 ** 2;
  return [hits === 0 ? 0 : (centre - reach) / scale, hits === trials ? 1 : (centre + reach) / scale];
}

/** Sets the matching records against the base rate, and claims no difference that could be chance. */
export function comparison(outcome: string, hits: number, trials: number, base: number): string {
  const [low, high] = wilson(hits, trials);
  const found = `The outcome was “${outcome}” in ${percent(hits / trials)} of them`;
  if (low <= base && base <= high) return `${found}, which cannot be told apart from the base rate of ${percent(base)}.`;
  return `${found}: ${times(hits / trials / base)} times the base rate of ${percent(base)}.`;
}

/** Empty where the counts are large enough. */
export function smallCountWarning(outcome: string, hits: number, trials: number): string {
  if (trials < FEWEST_RECORDS) {
    return `Small count: shares of fewer than ${FEWEST_RECORDS} records are very uncertain. Remove a value to widen the description.`;
  }
  if (hits < FEWEST_OUTCOMES) {
    return `Small count: “${outcome}” occurs in ${count(hits)} of these records, so go by the interval, not the share.`;
  }
  return "";
}
