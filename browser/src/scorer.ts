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
  /** For each class, each field's share of its calibrated log odds. Only differences between classes mean anything. */
  effects: number[][];
}

export type Scorer = (record: Value[]) => Score;

export async function loadScorer(model: ModelData): Promise<Scorer> {
  const { fields, calibration, thresholds } = model;
  requireOnly(calibration, ["scale", "shift"]);
  requireOnly(thresholds, ["focus", "costs", "flag_from", "abstain_below"]);
  requireOnly(model.plan, PLAN_ARRAYS);
  const features: Features = JSON.parse(new TextDecoder().decode(await unpack(model.features)));
  const encode = encoder(features, fields);
  const arrays = PLAN_ARRAYS.map(async (name) => [name, new Float64Array(await unpack(model.plan[name]))]);
  const forest = new Forest(Object.fromEntries(await Promise.all(arrays)));
  const sources = features.inputs.map((input) => input.fields.map((name) => fields.indexOf(name)));

  /** An input that comes from several fields is shared equally among them. */
  function byField(contributions: Float64Array): number[] {
    const totals = fields.map(() => 0);
    sources.forEach((own, input) => {
      for (const field of own) totals[field] += (calibration.scale * contributions[input]) / own.length;
    });
    return totals;
  }

  return (record) => {
    const { raw, shap } = forest.explain(encode(record));
    const effects = shap.map(byField);
    // A binary model scores only its second class, against the first.
    if (raw.length === 1) {
      raw.unshift(0);
      effects.unshift(fields.map(() => 0));
    }
    const chances = probabilities(raw, calibration);
    return { probabilities: chances, ...decide(chances, thresholds), shap: shap.flatMap((one) => [...one]), effects };
  };
}
