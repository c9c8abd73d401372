import { basename, dirname, extname, resolve } from "node:path";
import { UnknownFormatError } from "../input/lines.js";
import type { InputFile, LostRun } from "./record.js";

/** The file is one of a tool's records, but its runs cannot be had from it. */
export class UnusableRecordsError extends UnknownFormatError {}

/** What the rows of one file came to. */
export interface FileYield {
  rows: number;
  /** The jobs of its Snakemake benchmarks. */
  rules: Set<string>;
  refusal?: UnknownFormatError;
}

/** Tells which of the files that gave no rows may hide runs, by the files that gave some. */
export class UnreadFiles {
  private readonly unread: { file: InputFile; isRecords: boolean }[] = [];
  private readonly read: { file: InputFile; rules: readonly string[] }[] = [];

  constructor(private readonly ruleOfPath: (file: InputFile) => string) {}

  add(file: InputFile, { rows, rules, refusal }: FileYield): void {
    if (rows > 0 && refusal === undefined) this.read.push({ file, rules: [...rules] });
    else this.unread.push({ file, isRecords: refusal instanceof UnusableRecordsError });
  }

  /** Each such file, with a loss for each job that it may be of. */
  *losses(): Generator<{ path: string; lost: LostRun }> {
    if (this.unread.length === 0) return;
    const launches = new Set(this.read.map(({ file }) => launchOf(file)));
    const jobsByPlace = new Map<string, Set<string>>();
    for (const { file, rules } of this.read) {
      for (const rule of rules) {
        const place = this.placeOf(file);
        jobsByPlace.set(place, (jobsByPlace.get(place) ?? new Set<string>()).add(rule));
      }
    }
    for (const { file, isRecords } of this.unread) {
      const isOfAnyJob = isRecords && !launches.has(launchOf(file));
      const jobs = jobsByPlace.get(this.placeOf(file)) ?? (isOfAnyJob ? [undefined] : []);
      for (const job of jobs) yield { path: file.path, lost: { reason: "unread_file", job } };
    }
  }

  /** The benchmarks of one rule share this, and a README among them does not. */
  private placeOf(file: InputFile): string {
    return `${this.ruleOfPath(file)}/${extname(basename(file.path, ".gz"))}`;
  }
}

/** Nextflow names the report and the trace of one launch alike, and either holds all its tasks. */
function launchOf({ path }: InputFile): string {
  const name = basename(path, ".gz").replace(/report|trace|\.(html?|txt|[ct]sv)\b/gi, "");
  return resolve(dirname(path), name);
}
