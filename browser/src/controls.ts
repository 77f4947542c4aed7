/** The control with which a person changes one field. */
import type { Value } from "./features.ts";
import { element, write } from "./page.ts";
import { count, folded } from "./wording.ts";

/** As roadproof/pages/what_if.py exports it. */
export interface Control {
  title: string;
  block: string;
  type: "category" | "boolean" | "integer" | "number" | "date" | "datetime" | "time";
  place: boolean;
  options?: [value: string, words: string][];
  range?: [low: number, high: number];
}

type Option = [value: Value, words: string];
type Change = (value: Value) => void;

/** The first node is the one that the label names. */
interface Widget {
  nodes: HTMLElement[];
  set(value: Value): void;
}

const MOST_IN_A_MENU = 40;
const SUGGESTIONS = 30;
const YES_OR_NO: Option[] = [[true, "yes"], [false, "no"]];

export class ControlView {
  readonly block: string;
  readonly node: HTMLElement;
  readonly set: (value: Value) => void;
  private readonly note = element("span", { className: "note" });
  private readonly known: Map<string, string>;

  constructor(readonly control: Control, id: string, change: Change) {
    const options = control.type === "boolean" ? YES_OR_NO : control.options;
    const widget = widgetFor(control, options, id, change);
    this.known = new Map(options?.map(([value, words]) => [keyOf(value), words]));
    this.block = control.block;
    this.set = widget.set;
    widget.nodes[0].id = id;
    this.note.id = `${id}-note`;
    widget.nodes[0].setAttribute("aria-describedby", this.note.id);
    const label = element("label", { htmlFor: id }, control.title);
    this.node = element("div", { className: "field" }, label, element("div", {}, ...widget.nodes), this.note);
  }

  inWords(value: Value): string {
    if (value === null) return "blank";
    if (typeof value === "number") return String(Number(value.toPrecision(6)));
    if (this.control.type === "datetime") return String(value).replace("T", " ");
    return this.known.get(keyOf(value)) ?? String(value);
  }

  /** Says what the value was, if it has been changed. */
  annotate(value: Value, original: Value): void {
    const changed = keyOf(value) !== keyOf(original);
    const unlisted = changed && this.control.options && value !== null && !this.known.has(keyOf(value));
    this.node.classList.toggle("changed", changed);
    write(this.note, changed ? `${unlisted ? "Not a listed value. " : ""}Was ${this.inWords(original)}` : "");
  }
}

/** The model reads categories without regard to case. */
export function keyOf(value: Value): string {
  return String(value ?? "").toLowerCase();
}

function widgetFor(control: Control, options: Option[] | undefined, id: string, change: Change): Widget {
  if (options) return options.length <= MOST_IN_A_MENU ? menu(options, change) : search(options, id, change);
  if (control.type === "integer" || control.type === "number") return amount(control, change);
  const type = control.type === "datetime" ? "datetime-local" : control.type;
  const input = element("input", { type, max: type === "time" ? "" : `9999-12-31${type === "date" ? "" : "T23:59"}` });
  input.oninput = () => change(input.value || null);
  return { nodes: [input], set: (value) => (input.value = String(value ?? "")) };
}

function menu(listed: Option[], change: Change): Widget {
  const options: Option[] = [...listed, [null, "(blank)"]];
  const select = element("select", {}, ...options.map(([, words]) => element("option", {}, words)));
  select.oninput = () => change(options[select.selectedIndex][0]);
  const set = (value: Value) => (select.selectedIndex = options.findIndex(([one]) => keyOf(one) === keyOf(value)));
  return { nodes: [select], set };
}

/** Takes any text, and suggests only a few values: a list of thousands would stall the browser. */
function search(options: Option[], id: string, change: Change): Widget {
  const searchable = options.map(([value, words]) => folded(`${value} ${words}`));
  const list = element("datalist", { id: `${id}-values` });
  const placeholder = `blank; type to search ${count(options.length)}`;
  const input = element("input", { type: "text", autocomplete: "off", spellcheck: false, placeholder });
  input.setAttribute("list", list.id);
  const suggest = () => {
    const wanted = folded(input.value.trim());
    const found = options.filter((_, at) => searchable[at].includes(wanted)).slice(0, SUGGESTIONS);
    list.replaceChildren(...found.map(([value, label]) => element("option", { value: String(value), label })));
  };
  input.onfocus = suggest;
  input.oninput = () => {
    suggest();
    change(input.value.trim() || null);
  };
  return { nodes: [input, list], set: (value) => (input.value = String(value ?? "")) };
}

function amount({ type, title, range }: Control, change: Change): Widget {
  const input = element("input", { type: "number", step: type === "integer" ? "1" : "any", placeholder: "blank" });
  const [low, high] = range ?? [0, 0];
  // A power of ten that gives at least 100 steps, so the values are round.
  const step = Math.max(10 ** Math.floor(Math.log10((high - low) / 100)), type === "integer" ? 1 : 1e-9);
  const slider = element("input", {
    type: "range",
    min: (Math.floor(low / step) * step).toPrecision(12),
    max: (Math.ceil(high / step) * step).toPrecision(12),
    step: step.toPrecision(1),
    ariaLabel: `${title}, slider`,
    hidden: low === high,
  });
  const set = (value: Value) => {
    input.value = String(value ?? "");
    slide(value);
  };
  const slide = (value: Value) => {
    slider.value = String(value ?? "");
    slider.classList.toggle("blank", value === null);
  };
  input.oninput = () => {
    const value = Number.isFinite(input.valueAsNumber) ? input.valueAsNumber : null;
    slide(value);
    change(value);
  };
  slider.oninput = () => {
    set(slider.valueAsNumber);
    change(slider.valueAsNumber);
  };
  return { nodes: [input, slider], set };
}
