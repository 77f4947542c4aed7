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

/** Beyond this many values, visiting each record is quicker than a set of bits for each value. */
export const MOST_BITSETS = 32;

type Column = { values: number } & ({ bitsets: Int32Array[] } | { codes: Uint16Array });

/** Some records: the words that hold any, class after class, with the end of each class's run. */
interface Subset {
  at: Int32Array;
  bits: Int32Array;
  ends: number[];
}

export async function unpackCodes(facet: Facet & { codes: string }): Promise<Codes> {
  const buffer = await unpack(facet.codes);
  return facet.values.length <= 256 ? new Uint8Array(buffer) : new Uint16Array(buffer);
}

export class Index {
  /** Each class starts on a fresh word, so counting by class costs nothing. */
  private readonly ends: number[] = [];
  private readonly everyone: Int32Array;
  private readonly columns: Column[];

  /** The records come in order of class, and `sizes` says how many each class has. */
  constructor(private readonly sizes: number[], facets: Facet[], codes: Codes[]) {
    let words = 0;
    for (const size of sizes) this.ends.push((words += Math.ceil(size / 32)));
    this.everyone = new Int32Array(words).fill(-1);
    sizes.forEach((size, one) => {
      if (size % 32) this.everyone[this.ends[one] - 1] = ~(-1 << size % 32);
    });
    this.columns = facets.map((facet, at) => this.column(facet.values.length, codes[at]));
  }

  tally(description: Description): Tally {
    const masks = description.map((picked, at) => (picked.size ? this.mask(this.columns[at], picked) : null));
    const failsAny = new Int32Array(this.everyone.length);
    const failsTwo = new Int32Array(this.everyone.length);
    for (const mask of masks) {
      for (let word = 0; mask && word < mask.length; word++) {
        failsTwo[word] |= failsAny[word] & ~mask[word];
        failsAny[word] |= ~mask[word];
      }
    }
    const matching = this.subset(failsAny, failsTwo, this.everyone);
    const classes = new Int32Array(this.sizes.length);
    countShared(matching, this.everyone, classes);
    const facets = this.columns.map((column, at) => {
      const mask = masks[at];
      return countValues(mask ? this.subset(failsAny, failsTwo, mask) : matching, column);
    });
    return { classes: [...classes], facets };
  }

  private column(values: number, given: Codes): Column {
    const codes = new Uint16Array(this.everyone.length * 32);
    let first = 0;
    this.sizes.forEach((size, one) => {
      codes.set(given.subarray(first, (first += size)), (this.ends[one - 1] ?? 0) * 32);
    });
    if (values > MOST_BITSETS) return { values, codes };
    const bitsets = Array.from({ length: values }, () => new Int32Array(this.everyone.length));
    for (let row = 0; row < codes.length; row++) bitsets[codes[row]][row >> 5] |= 1 << row;
    return { values, bitsets };
  }

  private mask(column: Column, picked: Set<number>): Int32Array {
    const mask = new Int32Array(this.everyone.length);
    if ("bitsets" in column) {
      for (const value of picked) {
        const bitset = column.bitsets[value];
        for (let word = 0; word < mask.length; word++) mask[word] |= bitset[word];
      }
    } else {
      const { codes } = column;
      const wanted = Uint8Array.from({ length: column.values }, (_, value) => +picked.has(value));
      for (let row = 0; row < codes.length; row++) mask[row >> 5] |= wanted[codes[row]] << row;
    }
    return mask;
  }

  /** The records that fail no condition, or only the one whose mask is `waived`. */
  private subset(failsAny: Int32Array, failsTwo: Int32Array, waived: Int32Array): Subset {
    const { everyone } = this;
    const subset: Subset = { at: new Int32Array(everyone.length), bits: new Int32Array(everyone.length), ends: [] };
    let size = 0;
    let word = 0;
    for (const end of this.ends) {
      for (; word < end; word++) {
        const bits = everyone[word] & ~failsTwo[word] & ~(failsAny[word] & waived[word]);
        if (bits) {
          subset.at[size] = word;
          subset.bits[size++] = bits;
        }
      }
      subset.ends.push(size);
    }
    return subset;
  }
}

function countValues(subset: Subset, column: Column): Int32Array {
  const classes = subset.ends.length;
  const counts = new Int32Array(column.values * classes);
  if ("bitsets" in column) {
    column.bitsets.forEach((bitset, value) => countShared(subset, bitset, counts.subarray(value * classes)));
    return counts;
  }
  for (let one = 0, next = 0; one < classes; one++) {
    for (; next < subset.ends[one]; next++) {
      const last = subset.at[next] * 32 + 31;
      for (let bits = subset.bits[next]; bits; bits &= bits - 1) {
        counts[column.codes[last - Math.clz32(bits & -bits)] * classes + one]++;
      }
    }
  }
  return counts;
}

/** Writes, for each class, how many of the subset's records are in the bitset too. */
function countShared({ at, bits, ends }: Subset, bitset: Int32Array, counts: Int32Array): void {
  for (let one = 0, next = 0; one < ends.length; one++) {
    let total = 0;
    for (const end = ends[one]; next < end; next++) {
      const shared = bits[next] & bitset[at[next]];
      if (shared) total += ones(shared);
    }
    counts[one] = total;
  }
}

function ones(word: number): number {
  word = (word - ((word >>> 1) & 0x55555555)) | 0;
  word = ((word & 0x33333333) + ((word >>> 2) & 0x33333333)) | 0;
  return Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}
