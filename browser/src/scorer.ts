/** A whole model: raw fields in; probabilities, a decision and reasons out. */
import { type Calibration, type Decision, decide, probabilities, type Thresholds } from "./decision.ts";
import { encoder, type Features, requireOnly, type Value } from "./features.ts";
import { unpack } from "./packing.ts";
import { Forest, PLAN_ARRAYS } from "./treeshap.ts";

/** As `model_data` in roadproof/pages/what_if.py exports it. */
export interface ModelData {
  classes: string[];
  fields: string[];
  features: string;
  plan: Record<string, string>;
  calibration: Calibration;
  thresholds: Thresholds;
}

export interface Score extends Decision {
  probabilities: number[];
  /** What `roadproof.explain.shap_values` gives for this record. */
  shap: number[];
  /** What each field adds to the log odds of the focus class: `roadproof.explain.reasons.contributions`, calibrated. */
  effects: number[];
}

export type Scorer = (record: Value[]) => Score;

export async function loadScorer(model: ModelData): Promise<Scorer> {
  const { classes, fields, calibration, thresholds } = model;
  requireOnly(calibration, ["scale", "shift"]);
  requireOnly(thresholds, ["focus", "costs", "flag_from", "abstain_below"]);
  requireOnly(model.plan, PLAN_ARRAYS);
  const features: Features = JSON.parse(new TextDecoder().decode(await unpack(model.features)));
  const encode = encoder(features, fields);
  const arrays = PLAN_ARRAYS.map(async (name) => [name, new Float64Array(await unpack(model.plan[name]))]);
  const forest = new Forest(Object.fromEntries(await Promise.all(arrays)));
  const sources = features.inputs.map((input) => input.fields.map((name) => fields.indexOf(name)));
  // The focus class is set against the mean of the others.
  const contrast = classes.map((_, at) => (at === thresholds.focus ? 1 : -1 / (classes.length - 1)));

  return (record) => {
    const { raw, shap } = forest.explain(encode(record));
    // A binary model scores only its second class, against a score of 0 for the first.
    const unscored = classes.length - raw.length;
    const chances = probabilities(unscored ? [0, ...raw] : raw, calibration);
    const effects = fields.map(() => 0);
    sources.forEach((own, input) => {
      const effect = shap.reduce((total, values, output) => total + contrast[output + unscored] * values[input], 0);
      for (const field of own) effects[field] += (calibration.scale * effect) / own.length;
    });
    return { probabilities: chances, ...decide(chances, thresholds), shap: shap.flatMap((one) => [...one]), effects };
  };
}
