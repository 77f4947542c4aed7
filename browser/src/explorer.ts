/** The explorer page. */
import { FacetView } from "./facet-view.ts";
import { type Description, type Facet, Index, unpackCodes } from "./facets.ts";
import { fromFragment, toFragment } from "./link.ts";
import { announce, byId, element, mark, open, showBlocks, track, write } from "./page.ts";
import { comparison, smallCountWarning, sum, wilson } from "./shares.ts";
import { count, percent } from "./wording.ts";

declare const roadproofData: {
  classes: string[];
  focus: number;
  sizes: number[];
  facets: (Facet & { codes: string })[];
};

export const ready = open(async () => {
  const { classes, focus, sizes, facets } = roadproofData;
  const index = new Index(sizes, facets, await Promise.all(facets.map(unpackCodes)));
  const views = facets.map((facet, at) => new FacetView(facet, classes, focus, (value) => toggle(at, value)));
  let description: Description = [];

  function draw(hint = ""): void {
    const tally = index.tally(description);
    views.forEach((view, at) => view.show(tally.facets[at], description[at]));
    const chips = facets.flatMap((_, at) => [...description[at]].sort((a, b) => a - b).map((value) => chip(at, value)));
    byId("picked").replaceChildren(...chips);
    const guide = "Tick any values. A record must have one of those ticked under each heading.";
    write(byId("hint"), hint || (chips.length ? "" : guide));
    announce(`${showAnswer(tally.classes, chips.length > 0)} ${hint}`);
  }

  function chip(at: number, value: number): HTMLElement {
    const text = `${facets[at].title}: ${facets[at].values[value][1]}`;
    const button = element("button", { type: "button", ariaLabel: `Remove ${text}` }, text);
    const item = element("li", {}, button);
    button.onclick = () => {
      const position = [...byId("picked").children].indexOf(item);
      toggle(at, value);
      const left = byId("picked").querySelectorAll("button");
      (left[position] ?? left[position - 1] ?? byId("clear")).focus();
    };
    return item;
  }

  function toggle(at: number, value: number): void {
    if (!description[at].delete(value)) description[at].add(value);
    changed();
  }

  function changed(): void {
    history.replaceState(null, "", `#${toFragment(description, facets)}`);
    draw();
  }

  function followLink(): void {
    const read = fromFragment(location.hash.slice(1), facets);
    description = read.description;
    draw(read.ignored ? "Part of the link names nothing in these records, and was left out." : "");
  }

  showBlocks(views);
  byId("clear").onclick = () => {
    for (const picked of description) picked.clear();
    changed();
  };
  byId("share").onclick = copyLink;
  addEventListener("hashchange", followLink);
  followLink();
});

async function copyLink(): Promise<void> {
  let told = "The link is copied.";
  try {
    await navigator.clipboard.writeText(location.href);
  } catch {
    told = "The browser did not allow copying. The link is the one in its address bar.";
  }
  write(byId("hint"), told);
  announce(told);
}

/** Returns the answer in words. */
function showAnswer(counts: number[], described: boolean): string {
  const { classes, focus, sizes } = roadproofData;
  const [matches, all] = [sum(counts), sum(sizes)];
  const [outcome, hits, base] = [classes[focus], counts[focus], sizes[focus] / all];
  const records = `${count(matches)} ${matches === 1 ? "record" : "records"}`;
  const headline = described ? `${records} ${matches === 1 ? "matches" : "match"}` : `All ${records}`;
  let verdict = `The outcome was “${outcome}” in ${percent(base)} of them. That is the base rate.`;
  if (described) {
    verdict = matches ? comparison(outcome, hits, matches, base) : "Remove a value to widen the description.";
  }
  const warning = matches ? smallCountWarning(outcome, hits, matches) : "";
  write(byId("headline"), headline);
  write(byId("comparison"), verdict);
  write(byId("warning"), warning);
  const share = matches ? ` · ${percent(hits / matches)} ${outcome}` : "";
  write(byId("glance"), `${records}${share}${warning && " · small count"}`);
  byId("table").hidden = !matches;
  const rows = matches ? classes.map((name, at) => outcomeRow(name, counts[at], matches, sizes[at] / all)) : [];
  rows[focus]?.classList.add("chosen");
  byId("outcomes").replaceChildren(...rows);
  return `${headline}. ${verdict} ${warning}`;
}

function outcomeRow(name: string, hits: number, matches: number, base: number): HTMLElement {
  const [low, high] = wilson(hits, matches);
  const cell = (...content: (Node | string)[]) => element("td", { className: "number" }, ...content);
  const bar = track(mark("bar", 0, hits / matches), mark("interval", low, high), mark("base", base));
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name, bar),
    cell(count(hits)),
    cell(percent(hits / matches), element("small", {}, ` ${percent(low)} to ${percent(high)}`)),
    cell(percent(base)),
  );
}
