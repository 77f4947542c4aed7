/** The page that searches a study's predicted manoeuvres. */
import { unpack } from "./packing.ts";
import { byId, element, open, write } from "./page.ts";
import { type Index, clock, footage, search } from "./search.ts";

declare const roadproofData: string;

const PAGE_ROWS = 100;
const inWords = (name: string | null) => name?.replaceAll("_", " ") ?? "unknown";

function row({ routes, manoeuvres, rows }: Index, at: number): HTMLElement {
  const [name, ...about] = routes[rows.route[at]];
  const cell = (text: string, className = "") => element("td", { className }, text);
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name, element("div", { className: "muted small" }, about.join(" · "))),
    cell(inWords(manoeuvres[rows.manoeuvre[at]])),
    cell(`${Math.round(100 * rows.confidence[at])}%`, "number"),
    cell(rows.time[at] ? `${rows.time[at]} UTC` : clock(rows.from_s[at])),
    cell(clock(rows.to_s[at] - rows.from_s[at]), "number"),
    cell(rows.place[at]),
    cell(inWords(rows.label[at])),
    element("td", {}, element("code", {}, rows.record_id[at])),
  );
}

export const ready = open(async () => {
  const index: Index = JSON.parse(new TextDecoder().decode(await unpack(roadproofData)));
  const [words, confidence] = ["words", "confidence"].map((id) => byId(id) as HTMLInputElement);
  const boxes = index.manoeuvres.map((name) => {
    const box = element("input", { type: "checkbox", checked: true });
    byId("kinds").append(element("label", {}, box, ` ${inWords(name)}`));
    return box;
  });
  let found: number[] = [];

  function showMore(): void {
    const shown = byId("found").childElementCount;
    byId("found").append(...found.slice(shown, shown + PAGE_ROWS).map((at) => row(index, at)));
    byId("more").hidden = shown + PAGE_ROWS >= found.length;
  }

  function redraw(): void {
    const manoeuvres = new Set([...boxes.keys()].filter((at) => boxes[at].checked));
    found = search(index, { words: words.value, manoeuvres, confidence: confidence.valueAsNumber / 100 });
    write(byId("least"), `${confidence.value}%`);
    const count = `${found.length.toLocaleString("en")} ${found.length === 1 ? "match" : "matches"}`;
    write(byId("headline"), `${count}, in ${clock(footage(index, found))} of footage`);
    byId("found").replaceChildren();
    showMore();
  }

  byId("query").oninput = redraw;
  byId("more").onclick = showMore;
  redraw();
});
