/** Measures the files that commands name, without opening one. It never fails, and says nothing. */
import { opendirSync, statSync, type Stats } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { MOST_WORDS, placedWords, STDIN_PLACE, type PlacedWord } from "../core/placed-words.js";
import type { RunFiles } from "../core/scheduler/run.js";
import { amountName, FILES, type Amounts } from "../core/sizing/facts.js";
import { orNull } from "./system-error.js";

export const FIND_LIMITS = {
  /** Those of a command that are given by place. Their total has the rest too. */
  files: 8,
  /** For one command. */
  stats: 1000,
  folderEntries: 100,
  /** For all the commands of one finder. */
  timeMs: 2000,
  rememberedPaths: 10_000,
};

/** The system's folders mean something else in another process, and a script is the program. */
const NO_DATA = /^\/(?:proc|sys|dev)(?:\/|$)|\.(?:py|sh|[Rr]|pl|rb|jl)$/;
/** An empty folder of a run's own holds nothing that could be found. */
const NOWHERE = "/dev/null";

export interface NamingCommand extends RunFiles {
  argv: readonly string[];
}

/** What the commands of one submission share. */
export interface SharedPlaces {
  cwd: string;
  stdin?: string;
  options?: { in_scratch?: boolean };
}

/** A bound was reached, so there may be files that were not seen. */
class Spent extends Error {}

export class FileFinder {
  /** The runs of a batch name many of the same words. */
  private readonly sizes = new Map<string, number | null>();
  private leftMs = FIND_LIMITS.timeMs;
  private deadline = 0;
  private statsLeft = 0;

  constructor(
    private readonly shared: SharedPlaces,
    private readonly now = (): number => performance.now(),
  ) {}

  /**
   * By `amountName`: the first files in the command's order, then the total if there are several.
   * Undefined once there is no time left to look.
   */
  bytesOf(command: NamingCommand): Amounts | undefined {
    if (this.leftMs <= 0) return undefined;
    this.deadline = this.now() + this.leftMs;
    this.statsLeft = FIND_LIMITS.stats;
    const amounts = this.find(command);
    this.leftMs = this.deadline - this.now();
    return amounts && Object.fromEntries(amounts);
  }

  private find(command: NamingCommand): [string, number][] | undefined {
    const { shared } = this;
    const cwd = shared.options?.in_scratch ? NOWHERE : (command.cwd ?? shared.cwd);
    const words = placedWords(command.argv);
    const stdin = command.stdin ?? shared.stdin;
    if (stdin !== undefined && !words.some(({ place }) => place === STDIN_PLACE)) {
      words.push({ place: STDIN_PLACE, text: stdin, folders: [], isOutput: false });
    }
    const outputs = new Set([command.stdout, command.stderr, ...(command.creates ?? [])]);
    for (const word of words) if (word.isOutput) outputs.add(pathOf(word, cwd));

    const amounts: [string, number][] = [];
    const files = new Map<string, number>();
    for (const word of words) {
      const path = pathOf(word, cwd);
      if (outputs.has(path) || NO_DATA.test(path) || isAtOrAbove(path, cwd)) continue;
      const bytes = this.sizeOf(path);
      // A partial sum would pass for a small input.
      if (bytes === undefined) return amounts.length > 0 ? amounts : undefined;
      // An empty file is more often what a crash left of an output than an input.
      if (!bytes) continue;
      if (amounts.length < FIND_LIMITS.files) amounts.push([amountName("file", word.place), bytes]);
      files.set(path, bytes);
    }
    const total = [...files.values()].reduce((sum, bytes) => sum + bytes, 0);
    const hasTotal = files.size > 1 && words.length < MOST_WORDS && Number.isSafeInteger(total);
    return hasTotal ? [...amounts, [FILES, total]] : amounts;
  }

  /** Null for what is no file, and undefined once a bound is reached. */
  private sizeOf(path: string): number | null | undefined {
    if (this.sizes.has(path)) return this.sizes.get(path);
    let bytes: number | null = null;
    try {
      const stats = this.stat(path);
      if (stats?.isFile()) bytes = stats.size;
      else if (stats?.isDirectory()) bytes = this.folderBytes(path);
    } catch (error) {
      if (error instanceof Spent) return undefined;
    }
    if (!Number.isSafeInteger(bytes)) bytes = null;
    if (this.sizes.size === FIND_LIMITS.rememberedPaths) this.sizes.clear();
    this.sizes.set(path, bytes);
    return bytes;
  }

  /** Only a small folder with none within it is measured, since no tree is walked. */
  private folderBytes(folder: string): number | null {
    const names: string[] = [];
    const listing = opendirSync(folder);
    try {
      for (let entry = listing.readSync(); entry !== null; entry = listing.readSync()) {
        if (entry.isDirectory() || names.push(entry.name) > FIND_LIMITS.folderEntries) return null;
      }
    } finally {
      listing.closeSync();
    }
    const files = names.map((name) => this.stat(`${folder}/${name}`));
    return files.reduce((sum, stats) => sum + (stats?.isFile() ? stats.size : 0), 0);
  }

  private stat(path: string): Stats | undefined {
    this.statsLeft -= 1;
    if (this.statsLeft < 0 || this.now() > this.deadline) throw new Spent();
    return statSync(path, { throwIfNoEntry: false });
  }
}

function pathOf({ folders, text }: PlacedWord, cwd: string): string {
  return resolve(cwd, ...folders.map(withHome), withHome(text));
}

function withHome(path: string): string {
  return path.replace(/^~(?=\/)/, () => orNull(homedir) ?? "~");
}

/** `.`, `..` and `/` say where a command works, and not what it reads. */
function isAtOrAbove(path: string, cwd: string): boolean {
  return path === "/" || `${cwd}/`.startsWith(`${path}/`);
}
