/** A description as the fragment of a URL. It names values, so it outlives a rebuild with new data. */
import type { Description, Facet } from "./facets.ts";

export function toFragment(description: Description, facets: Facet[]): string {
  const pairs = facets.flatMap((facet, at) =>
    [...description[at]].sort((a, b) => a - b).map((value) => [facet.name, facet.values[value][0]]),
  );
  return new URLSearchParams(pairs).toString();
}

/** `ignored` counts the parts that name no value of these records. */
export function fromFragment(fragment: string, facets: Facet[]): { description: Description; ignored: number } {
  const description: Description = facets.map(() => new Set());
  let ignored = 0;
  for (const [name, key] of new URLSearchParams(fragment)) {
    const at = facets.findIndex((facet) => facet.name === name);
    const value = at < 0 ? -1 : facets[at].values.findIndex(([known]) => known === key);
    if (value < 0) ignored++;
    else description[at].add(value);
  }
  return { description, ignored };
}
