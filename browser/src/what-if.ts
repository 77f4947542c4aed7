/** The what-if page. */
import { type Control, ControlView, keyOf } from "./controls.ts";
import type { Value } from "./features.ts";
import { announce, byId, element, mark, open, showBlocks, track, write } from "./page.ts";
import { factor, placeDominates, type Reason, strongest } from "./reasons.ts";
import { loadScorer, type ModelData, type Score, type Scorer } from "./scorer.ts";
import { percent, times } from "./wording.ts";

interface Start {
  values: Value[];
  label: number;
  risky: boolean;
}

declare const roadproofData: {
  model: ModelData;
  base: number[];
  controls: Control[];
  starts: Start[];
};

const MOST_REASONS = 7;

/** Resolves to the model, which scores any record whose values follow `roadproofData.model.fields`. */
export const ready: Promise<Scorer> = open(async () => {
  const { model, controls, starts } = roadproofData;
  const score = await loadScorer(model);
  const views = controls.map(
    (control, at) =>
      new ControlView(control, `field-${at}`, (value) => {
        record[at] = value;
        draw();
      }),
  );
  const nextTypical = cycle(starts.filter((one) => !one.risky));
  const nextRisky = cycle(starts.filter((one) => one.risky));
  let start: Start;
  let before: Score;
  let record: Value[];

  function begin(chosen: Start): void {
    [start, before, record] = [chosen, score(chosen.values), [...chosen.values]];
    views.forEach((view, at) => view.set(record[at]));
    const kind = start.risky ? "One of the records that the model rates highest" : "A record drawn at random";
    write(byId("record"), `${kind}. Its outcome was “${model.classes[start.label]}”.`);
    draw(byId("record").textContent);
  }

  function draw(told = ""): void {
    const now = score(record);
    const changed = record.some((value, at) => keyOf(value) !== keyOf(start.values[at]));
    views.forEach((view, at) => view.annotate(record[at], start.values[at]));
    announce(`${told} ${showRisk(now, changed ? before : null)} ${showReasons(now, views, record)}`);
  }

  /** Fields such as a town and its coordinates only make sense when they change together. */
  function swapButton(block: string, members: ControlView[]): HTMLElement {
    const own = members.map((view) => views.indexOf(view));
    const onclick = () => {
      let other = nextTypical().values;
      for (let tries = starts.length; tries && own.every((at) => other[at] === record[at]); tries--) {
        other = nextTypical().values;
      }
      for (const at of own) views[at].set((record[at] = other[at]));
      draw();
    };
    const text = "Take from another record";
    return element("button", { type: "button", ariaLabel: `${text}: ${block}`, onclick }, text);
  }

  showBlocks(views, swapButton);
  byId("next").onclick = () => begin(nextTypical());
  byId("risky").onclick = () => begin(nextRisky());
  byId("reset").onclick = () => begin(start);
  begin(nextTypical());
  return score;
});

function cycle<Item>(items: Item[]): () => Item {
  let turn = 0;
  return () => items[turn++ % items.length];
}

/** Returns the risk in words. `before` is null while the record is unchanged. */
function showRisk(now: Score, before: Score | null): string {
  const { model: { classes, thresholds: { focus } }, base } = roadproofData;
  const risk = now.probabilities[focus];
  const headline = `${percent(risk)} chance of “${classes[focus]}”`;
  const was = before ? percent(before.probabilities[focus]) : "";
  const against = base[focus] ? `That is ${times(risk / base[focus])} times the base rate of ${percent(base[focus])}.` : "";
  const comparison = `${against}${was && ` Before your changes it was ${was}.`}`;
  const decision = now.abstained
    ? `The model leans to “${classes[now.predicted]}”, but is unsure and would ask a person.`
    : `The model would predict “${classes[now.predicted]}”.`;
  write(byId("headline"), headline);
  write(byId("comparison"), comparison);
  write(byId("decision"), decision);
  write(byId("glance"), `${headline}${was && ` · was ${was}`}`);
  const rows = now.probabilities.map((chance, at) =>
    element(
      "tr",
      { className: at === focus ? "chosen" : "" },
      element("th", { scope: "row" }, classes[at], track(mark("bar", 0, chance), mark("base", base[at]))),
      ...[chance, (before ?? now).probabilities[at], base[at]].map((share) =>
        element("td", { className: "number" }, percent(share)),
      ),
    ),
  );
  byId("outcomes").replaceChildren(...rows);
  return `${headline}. ${comparison} ${decision}`;
}

/** Returns the strongest reason in words. */
function showReasons({ effects }: Score, views: ControlView[], record: Value[]): string {
  const { model: { classes, thresholds: { focus } }, controls } = roadproofData;
  const reasons = strongest(effects, MOST_REASONS);
  const widest = Math.max(Math.LN2, ...reasons.map(({ effect }) => Math.abs(effect)));
  const named = ({ field }: Reason): [string, string] =>
    field === null
      ? [`${effects.length - MOST_REASONS} other fields`, ""]
      : [controls[field].title, views[field].inWords(record[field])];
  const against = classes.length > 2 ? ", on average over the other outcomes" : "";
  write(byId("odds"), `How each field multiplies or divides the odds of “${classes[focus]}”${against}.`);
  byId("reasons").replaceChildren(...reasons.map((one) => reasonRow(...named(one), one.effect, widest)));
  byId("place").hidden = !placeDominates(effects, controls);
  return `The strongest reason is ${named(reasons[0]).join(", ")}, which ${factor(reasons[0].effect).verb}.`;
}

function reasonRow(title: string, value: string, effect: number, widest: number): HTMLElement {
  const { sign, size, verb } = factor(effect);
  const end = 0.5 + effect / widest / 2;
  return element(
    "li",
    {},
    element("span", { title: `${title} ${value}` }, title, " ", element("b", {}, value)),
    track(effect > 0 ? mark("raises", 0.5, end) : mark("lowers", end, 0.5)),
    element("span", { className: "number", ariaHidden: "true" }, `${sign} ${size}`),
    element("span", { className: "visually-hidden" }, verb),
  );
}
