/** Numbers and names as the pages write them. */

const whole = new Intl.NumberFormat("en");
const twoFigures = new Intl.NumberFormat("en", { minimumSignificantDigits: 2, maximumSignificantDigits: 2 });

export function count(value: number): string {
  return whole.format(value);
}

/** Only an exact 0 or 1 is written as 0% or 100%. */
export function percent(share: number): string {
  if (share === 0 || share === 1) return `${share * 100}%`;
  if (share < 0.0001) return "<0.01%";
  if (share > 0.999) return ">99.9%";
  return `${(share * 100).toFixed(share < 0.01 ? 2 : 1)}%`;
}

/** A ratio, such as 1.25 or 0.033. */
export function times(ratio: number): string {
  return ratio > 0 && ratio < 0.1 ? twoFigures.format(ratio) : ratio.toFixed(ratio < 10 ? 2 : 1);
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Text as a search compares it: without case or accents. */
export function folded(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}
