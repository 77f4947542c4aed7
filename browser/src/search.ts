/** Searching the index of manoeuvres that roadproof/routes/index_page.py writes. */

export interface Index {
  /** Each route's name, then its part and attributes. */
  routes: string[][];
  manoeuvres: string[];
  /** A row for each predicted manoeuvre, likeliest first. */
  rows: {
    route: number[];
    manoeuvre: number[];
    from_s: number[];
    to_s: number[];
    time: (string | null)[];
    place: string[];
    confidence: number[];
    label: (string | null)[];
    record_id: string[];
  };
}

export interface Query {
  /** Each word must occur in the route's name, part or attributes, or in the time. */
  words: string;
  manoeuvres: Set<number>;
  confidence: number;
}

const folded = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export function search({ routes, rows }: Index, query: Query): number[] {
  const words = folded(query.words).split(/\s+/).filter(Boolean);
  const lacking = routes.map((about) => {
    const text = folded(about.join(" "));
    return words.filter((word) => !text.includes(word));
  });
  return [...rows.route.keys()].filter(
    (at) =>
      query.manoeuvres.has(rows.manoeuvre[at]) &&
      rows.confidence[at] >= query.confidence &&
      lacking[rows.route[at]].every((word) => rows.time[at]?.includes(word)),
  );
}

/** The seconds that these rows' clips cover, with overlaps counted once. */
export function footage({ rows }: Index, found: number[]): number {
  const ordered = found.toSorted((a, b) => rows.route[a] - rows.route[b] || rows.from_s[a] - rows.from_s[b]);
  let [total, route, reached] = [0, -1, 0];
  for (const at of ordered) {
    if (rows.route[at] !== route) [route, reached] = [rows.route[at], -Infinity];
    total += Math.max(0, rows.to_s[at] - Math.max(reached, rows.from_s[at]));
    reached = Math.max(reached, rows.to_s[at]);
  }
  return total;
}

/** Such as 4:05 or 1:02:03. */
export function clock(seconds: number): string {
  const two = (number: number) => String(Math.floor(number)).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes % 60)}`}:${two(seconds % 60)}`;
}
