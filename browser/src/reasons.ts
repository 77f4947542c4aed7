/** Which fields move the odds of the focus class, and by how much. */
import { times } from "./wording.ts";

export interface Reason {
  /** Null stands for all the fields that are not listed. */
  field: number | null;
  /** In log odds. */
  effect: number;
}

/** The strongest effects first, then the rest as one, so that the list still adds up. */
export function strongest(effects: number[], most: number): Reason[] {
  const ranked = effects.map((effect, field) => ({ field, effect })).sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect));
  if (ranked.length <= most + 1) return ranked;
  const rest = ranked.slice(most).reduce((total, { effect }) => total + effect, 0);
  return [...ranked.slice(0, most), { field: null, effect: rest }];
}

/** Whether the fields that name a place weigh more than any other block's. */
export function placeDominates(effects: number[], fields: { block: string; place: boolean }[]): boolean {
  const weights = new Map<string | null, number>();
  effects.forEach((effect, field) => {
    const group = fields[field].place ? null : fields[field].block;
    weights.set(group, (weights.get(group) ?? 0) + Math.abs(effect));
  });
  const place = weights.get(null) ?? 0;
  return place > 0 && place === Math.max(...weights.values());
}

/** An effect as what the odds are multiplied or divided by. */
export function factor(effect: number): { sign: string; size: string; verb: string } {
  const size = times(Math.exp(Math.abs(effect)));
  if (size === "1.00") return { sign: "×", size, verb: "leaves the odds as they are" };
  return effect > 0
    ? { sign: "×", size, verb: `multiplies the odds by ${size}` }
    : { sign: "÷", size, verb: `divides the odds by ${size}` };
}
