/** Counting the records that match a description, with one bit for each record. */
import { unpack } from "./packing.ts";

/** One thing that a description can say, as roadproof/pages/explorer.py exports it. */
export interface Facet {
  name: string;
  title: string;
  block: string;
  values: [key: string, words: string][];
}

/** For each facet, the values that are picked. A record needs one of them, unless there are none. */
export type Description = Set<number>[];

export interface Tally {
  /** The matching records of each class. */
  classes: number[];
  /** At `value * classes + class`, the records that match all that is said of the other facets. */
  facets: Int32Array[];
}

type Codes = Uint8Array | Uint16Array;

/**
 * For each value and class, its records as a set of bits, without the words that are zero. The
 * records are sorted, so alike ones share a word and most words are left out.
 */
interface Column {
  /** Slot `value * classes + class` owns the entries from its start up to the next slot's. */
  starts: Int32Array;
  words: Int32Array;
  bits: Int32Array;
}

export async function unpackCodes(facet: Facet & { codes: string }): Promise<Codes> {
  const buffer = await unpack(facet.codes);
  return facet.values.length <= 256 ? new Uint8Array(buffer) : new Uint16Array(buffer);
}

export class Index {
  private readonly classes: number;
  private readonly columns: Column[];
  // Scratch, with a bit for each record.
  private readonly failsAny: Int32Array;
  private readonly failsTwo: Int32Array;
  private readonly passes: Int32Array;

  /** The records come in order of class, and `sizes` says how many each class has. */
  constructor(sizes: number[], facets: Facet[], codes: Codes[]) {
    this.classes = sizes.length;
    this.columns = facets.map((facet, at) => columnOf(codes[at], facet.values.length, sizes));
    [this.failsAny, this.failsTwo, this.passes] = [0, 1, 2].map(() => new Int32Array(Math.ceil(codes[0].length / 32)));
  }

  tally(description: Description): Tally {
    const { columns, failsAny, failsTwo } = this;
    failsAny.fill(0);
    failsTwo.fill(0);
    description.forEach((picked, at) => {
      if (picked.size) addFailures(this.passing(columns[at], picked), failsAny, failsTwo);
    });
    const facets = description.map((picked, at) => {
      const excluded = picked.size ? failOthers(this.passing(columns[at], picked), failsAny, failsTwo) : failsAny;
      return countWithout(columns[at], excluded);
    });
    const classes = Array<number>(this.classes).fill(0);
    facets[0].forEach((records, slot) => {
      if (!description[0].size || description[0].has(Math.floor(slot / this.classes))) classes[slot % this.classes] += records;
    });
    return { classes, facets };
  }

  /** The records with a picked value, until the next call. */
  private passing({ starts, words, bits }: Column, picked: Set<number>): Int32Array {
    const passes = this.passes.fill(0);
    for (const value of picked) {
      const end = starts[(value + 1) * this.classes];
      for (let entry = starts[value * this.classes]; entry < end; entry++) passes[words[entry]] |= bits[entry];
    }
    return passes;
  }
}

/** Counts each slot's entries in one pass, and fills them in a second. */
function columnOf(codes: Codes, values: number, sizes: number[]): Column {
  const classes = sizes.length;
  const starts = new Int32Array(values * classes + 1);
  const lastWord = new Int32Array(values * classes).fill(-1);
  for (let one = 0, row = 0; one < classes; one++) {
    for (const end = row + sizes[one]; row < end; row++) {
      const slot = codes[row] * classes + one;
      if (lastWord[slot] !== row >> 5) starts[slot + 1]++;
      lastWord[slot] = row >> 5;
    }
  }
  for (let slot = 1; slot < starts.length; slot++) starts[slot] += starts[slot - 1];
  const words = new Int32Array(starts[starts.length - 1]);
  const bits = new Int32Array(words.length);
  const next = starts.slice();
  lastWord.fill(-1);
  for (let one = 0, row = 0; one < classes; one++) {
    for (const end = row + sizes[one]; row < end; row++) {
      const slot = codes[row] * classes + one;
      if (lastWord[slot] !== row >> 5) words[next[slot]++] = lastWord[slot] = row >> 5;
      bits[next[slot] - 1] |= 1 << row;
    }
  }
  return { starts, words, bits };
}

function addFailures(passes: Int32Array, failsAny: Int32Array, failsTwo: Int32Array): void {
  for (let word = 0; word < passes.length; word++) {
    failsTwo[word] |= failsAny[word] & ~passes[word];
    failsAny[word] |= ~passes[word];
  }
}

/** Turns the records that pass one facet's condition into those that fail another's. */
function failOthers(passes: Int32Array, failsAny: Int32Array, failsTwo: Int32Array): Int32Array {
  for (let word = 0; word < passes.length; word++) passes[word] = failsTwo[word] | (failsAny[word] & passes[word]);
  return passes;
}

function countWithout({ starts, words, bits }: Column, excluded: Int32Array): Int32Array {
  const counts = new Int32Array(starts.length - 1);
  for (let slot = 0, entry = 0; slot < counts.length; slot++) {
    let total = 0;
    for (const end = starts[slot + 1]; entry < end; entry++) total = (total + ones(bits[entry] & ~excluded[words[entry]])) | 0;
    counts[slot] = total;
  }
  return counts;
}

function ones(word: number): number {
  word = (word - ((word >>> 1) & 0x55555555)) | 0;
  word = ((word & 0x33333333) + ((word >>> 2) & 0x33333333)) | 0;
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
