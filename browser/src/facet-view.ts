/** One facet's tick boxes, each with the records that it would match. */
import type { Facet } from "./facets.ts";
import { element, keepingInPlace, write } from "./page.ts";
import { FEWEST_RECORDS, sum } from "./shares.ts";
import { count, folded, percent } from "./wording.ts";

const MOST_IN_FULL = 32;
const MOST_IN_A_COLUMN = 14;
const SHOWN_OF_MANY = 8;

interface Row {
  node: HTMLElement;
  box: HTMLInputElement;
  records: HTMLElement;
  share: HTMLElement;
}

export class FacetView {
  readonly block: string;
  readonly node: HTMLElement;
  private readonly list = element("div", { className: "values" });
  private readonly rest = element("p", { className: "muted small" });
  private readonly rows = new Map<number, Row>();
  /** Only a facet with many values has one. */
  private readonly search?: HTMLInputElement;
  private searchable?: string[];
  private redraw = () => {};

  constructor(
    private readonly facet: Facet,
    private readonly classes: string[],
    private readonly focus: number,
    private readonly toggle: (value: number) => void,
  ) {
    this.block = facet.block;
    if (facet.values.length > MOST_IN_FULL) {
      this.search = element("input", {
        type: "search",
        placeholder: `Search ${count(facet.values.length)} values`,
        ariaLabel: `Search ${facet.title}`,
        oninput: () => this.redraw(),
      });
    }
    const headings = ["", "records", classes[focus]].map((text) => element("span", {}, text));
    this.node = element(
      "fieldset",
      { className: !this.search && facet.values.length > MOST_IN_A_COLUMN ? "facet wide" : "facet" },
      element("legend", {}, facet.title),
      this.search ?? "",
      element("div", { className: "value headings", ariaHidden: "true" }, ...headings),
      this.list,
      this.search ? this.rest : "",
    );
  }

  show(counts: Int32Array, picked: Set<number>): void {
    this.redraw = () => this.show(counts, picked);
    const classes = this.classes.length;
    const totals = this.facet.values.map((_, value) => sum(counts.subarray(value * classes, (value + 1) * classes)));
    const shown = this.search ? this.commonest(totals, picked, this.search.value) : [...totals.keys()];
    const nodes = shown.map((value) => {
      const { node, box, records, share } = this.row(value);
      const total = totals[value];
      const enough = total >= FEWEST_RECORDS;
      write(records, count(total));
      write(share, enough ? percent(counts[value * classes + this.focus] / total) : "–");
      box.checked = picked.has(value);
      box.ariaLabel =
        `${this.facet.values[value][1]}, ${records.textContent} records` +
        (enough ? `, ${share.textContent} ${this.classes[this.focus]}` : "");
      node.classList.toggle("none", total === 0);
      return node;
    });
    const { children } = this.list;
    if (nodes.length !== children.length || nodes.some((node, at) => node !== children[at])) {
      const focused = this.list.contains(document.activeElement) && (document.activeElement as HTMLElement);
      this.list.replaceChildren(...nodes);
      if (focused) (focused.isConnected ? focused : this.search)?.focus();
    }
  }

  /** The picked values, and the commonest that hold the search text. */
  private commonest(totals: number[], picked: Set<number>, text: string): number[] {
    const byCount = (a: number, b: number) => totals[b] - totals[a] || a - b;
    const wanted = folded(text.trim());
    if (wanted) this.searchable ??= this.facet.values.map(([, words]) => folded(words));
    const found = [...totals.keys()].filter((value) =>
      wanted ? this.searchable![value].includes(wanted) : totals[value] > 0,
    );
    const shown = new Set([...found.sort(byCount).slice(0, SHOWN_OF_MANY), ...picked]);
    const more = found.filter((value) => !shown.has(value)).length;
    write(this.rest, more ? `${count(more)} more: search to find them.` : found.length ? "" : "No value matches.");
    return [...shown].sort(byCount);
  }

  private row(value: number): Row {
    let row = this.rows.get(value);
    if (!row) {
      const [key, words] = this.facet.values[value];
      const box = element("input", { type: "checkbox", onchange: () => keepingInPlace(box, () => this.toggle(value)) });
      const [records, share] = [element("span"), element("span", { className: "muted" })];
      const name = element("span", {}, box, element(key ? "span" : "i", {}, words));
      row = { node: element("label", { className: "value" }, name, records, share), box, records, share };
      this.rows.set(value, row);
    }
    return row;
  }
}
