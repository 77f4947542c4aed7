/** Raw fields to a model's inputs: the port of roadproof/models/features.py and lookups.py. */

/** Null is blank. Dates and times are in ISO form. */
export type Value = string | number | boolean | null;

export interface Input {
  name: string;
  kind: string;
  fields: string[];
  levels: string[];
  lookup: number | null;
  column: number | null;
}

export interface Lookup {
  fields: string[];
  widths: (number | null)[];
  keys: string[];
  counts: number[][];
  prior: number[];
  strength: number;
}

export interface Features {
  inputs: Input[];
  lookups: Lookup[];
}

type Reader<Result> = (record: Value[]) => Result;

const SEPARATOR = "\x1f";
const LARGEST_STEP = 1e15;

/** The function from a record, whose values follow `fields`, to its inputs. NaN is blank. */
export function encoder(features: Features, fields: string[]): Reader<Float64Array> {
  requireOnly(features, ["inputs", "lookups"]);
  const tables = features.lookups.map((lookup) => tableReader(lookup, fields));
  const readers = features.inputs.map((input) => inputReader(input, fields, tables));
  return (record) => Float64Array.from(readers, (read) => read(record));
}

/** A setting that this port does not know would otherwise be ignored, and give wrong figures. */
export function requireOnly(definition: object, known: string[]): void {
  const unknown = Object.keys(definition).filter((key) => !known.includes(key));
  if (unknown.length) throw new Error(`The model has a setting that this page does not know: ${unknown.join(", ")}.`);
}

function inputReader(input: Input, fields: string[], tables: Reader<number[]>[]): Reader<number> {
  requireOnly(input, ["name", "kind", "fields", "levels", "lookup", "column"]);
  const at = fields.indexOf(input.fields[0]);
  switch (input.kind) {
    case "number":
      return (record) => numberOf(record[at]);
    case "category": {
      const positions = positionsOf(input.levels);
      return (record) => positions.get(String(record[at] ?? "").toLowerCase()) ?? NaN;
    }
    case "hour":
      return (record) => {
        const time = /(\d\d):(\d\d)/.exec(String(record[at]));
        return time ? Number(time[1]) + Number(time[2]) / 60 : NaN;
      };
    case "weekday":
      return (record) => (dayOf(record[at]).getUTCDay() + 6) % 7;
    case "month":
      return (record) => dayOf(record[at]).getUTCMonth() + 1;
    case "rate":
    case "count":
      return (record) => tables[input.lookup!](record)[input.column!];
    default:
      throw new Error(`The model has an input of a kind that this page does not know: ${input.kind}.`);
  }
}

/** Reads each class's rate, and then the total. An unseen key counts 0. */
function tableReader(lookup: Lookup, fields: string[]): Reader<number[]> {
  requireOnly(lookup, ["fields", "widths", "keys", "counts", "prior", "strength"]);
  const { widths, counts, prior, strength } = lookup;
  const columns = lookup.fields.map((name) => fields.indexOf(name));
  const positions = positionsOf(lookup.keys);
  return (record) => {
    const key = columns.map((column, at) => keyPart(record[column], widths[at])).join(SEPARATOR);
    const seen = counts[positions.get(key.toLowerCase()) ?? -1] ?? prior.map(() => 0);
    const total = seen.reduce((a, b) => a + b);
    return [...seen.map((count, one) => (count + strength * prior[one]) / (total + strength)), total];
  };
}

function keyPart(value: Value, width: number | null): string {
  if (width === null) return String(value ?? "");
  const step = Math.floor(numberOf(value) / width);
  return Number.isNaN(step) ? "" : String(Math.max(-LARGEST_STEP, Math.min(step, LARGEST_STEP)));
}

function numberOf(value: Value): number {
  return value !== null && Number.isFinite(Number(value)) ? Number(value) : NaN;
}

/** A date alone is read as UTC, so the reader's time zone changes nothing. */
function dayOf(value: Value): Date {
  return new Date(/^\d{4}-\d\d-\d\d/.exec(String(value))?.[0] ?? NaN);
}

function positionsOf(keys: string[]): Map<string, number> {
  return new Map(keys.map((key, at) => [key, at]));
}
