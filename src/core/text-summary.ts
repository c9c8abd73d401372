/**
 * A summary says of a text that a term is surely not in it, or that it may be. It is a Bloom filter
 * of the text's stretches of three and of six characters. Those of three soon all occur, among ids
 * and common words; those of six tell such terms apart. Summaries are stored, so a change to what
 * sets a bit needs a migration that deletes them.
 */

/** The hashes of a term's stretches. A term with none may be in any text. */
export type Probe = number[];

const MOST_BYTES = 64 * 1024;
const LEAST_BYTES = 64;
/** A summary is halved for as long as no more than this share of its bits is then set. */
const MOST_DENSITY = 1 / 4;
/** With more, it rules out too little to be worth its room. */
const USELESS_DENSITY = 0.9;

/**
 * What a search may ignore or rewrite: quoting, the gaps between arguments, and accents, which
 * some locales add to a letter as they lower it.
 */
const IGNORED = /[\u0300-\u036f"'\\, ]/;
/** The case of any other character may differ between versions of Unicode, so no probe spans one. */
const UNSETTLED = /[^ -~\u00c0-\u017f\u0386-\u03ce\u0400-\u04ff\u3000-\u9fff\uac00-\ud7a3]/;
const FIRST_CASELESS = 0x3000;
const SKIP = 0xffff;
/** What `foldOf` has given for each character so far. */
const folds = new Uint16Array(0x10000);

/** Summaries of like texts get different `salt`s, so that they do not all err on the same term. */
export class SummaryMaker {
  private readonly words = new Int32Array(MOST_BYTES / 4);

  constructor(private readonly salt: number) {}

  add(text: string): void {
    const bytes = new Uint8Array(this.words.buffer);
    const hashes = hashesOf(text);
    for (let at = 0; at < hashes.length; at += 1) {
      const first = scramble((hashes[at] ?? 0) ^ this.salt);
      set(bytes, first);
      set(bytes, scramble(first));
    }
  }

  /** Its length is a power of two. */
  finish(): Uint8Array {
    let words = this.words;
    if (densityOf(words) > USELESS_DENSITY) return Uint8Array.of(0xff);
    while (words.byteLength > LEAST_BYTES) {
      const [low, high] = [words.slice(0, words.length / 2), words.subarray(words.length / 2)];
      for (let at = 0; at < low.length; at += 1) low[at] = (low[at] ?? 0) | (high[at] ?? 0);
      if (densityOf(low) > MOST_DENSITY) break;
      words = low;
    }
    return new Uint8Array(words.buffer);
  }
}

export function probeOf(term: string): Probe {
  return term.split(UNSETTLED).flatMap((part) => [...hashesOf(part)]);
}

export function mayHold(summary: Uint8Array, salt: number, probe: Probe): boolean {
  return probe.every((hash) => {
    const first = scramble(hash ^ salt);
    return isSet(summary, first) && isSet(summary, scramble(first));
  });
}

function hashesOf(text: string): Int32Array {
  const hashes = new Int32Array(2 * text.length);
  // The last two characters, and the hashes of the three that ended at each of the last three places.
  let [a, b, x, y, z] = [0, 0, 0, 0, 0];
  let count = 0;
  for (let at = 0, kept = 0; at < text.length; at += 1) {
    const code = text.charCodeAt(at);
    const c = (folds[code] ||= foldOf(code));
    if (c === SKIP) continue;
    const three = (Math.imul(a, 0x2c1b3c6d) + Math.imul(b, 0x297a2d39) + c) | 0;
    kept += 1;
    if (kept >= 3) hashes[count++] = three;
    if (kept >= 6) hashes[count++] = Math.imul(x, 0x9e3779b1) + three;
    a = b;
    b = c;
    x = y;
    y = z;
    z = three;
  }
  return hashes.subarray(0, count);
}

/** One code for all the characters that either database, in any locale, may take as the same. */
function foldOf(code: number): number {
  const character = String.fromCharCode(code);
  if (IGNORED.test(character)) return SKIP;
  const lower = character.toLowerCase().replace("ς", "σ").replace("ı", "i");
  return (lower.charCodeAt(0) < FIRST_CASELESS ? lower.normalize("NFD") : lower).charCodeAt(0);
}

function scramble(hash: number): number {
  const mixed = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return mixed ^ (mixed >>> 13);
}

function set(bytes: Uint8Array, bit: number): void {
  const at = (bit >>> 3) & (bytes.length - 1);
  bytes[at] = (bytes[at] ?? 0) | (1 << (bit & 7));
}

function isSet(bytes: Uint8Array, bit: number): boolean {
  return ((bytes[(bit >>> 3) & (bytes.length - 1)] ?? 0) & (1 << (bit & 7))) !== 0;
}

function densityOf(words: Int32Array): number {
  let bits = 0;
  for (let at = 0; at < words.length; at += 1) {
    const word = words[at] ?? 0;
    const pairs = word - ((word >>> 1) & 0x55555555);
    const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
    bits += Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return bits / (32 * words.length);
}
