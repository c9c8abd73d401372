/** What snug knows of the commands that a build tool gives a compiler's launcher. */
import { basename, extname, join } from "node:path";
import { jobNameOf } from "../../config/job-name.js";
import { Destination } from "../../shell/follow/destination.js";
import { STDERR, type Descriptor } from "../../shell/output/print.js";

const QUESTION = /^(-vV|-V|-v|-###|--version|--help|--?print.*|-dump(machine|\w*version|specs))$/;
const SOURCE = /\.(c|cc|cp|cpp|cxx|c\+\+|m|mm|s|cu|hip|f|for|f\d\d)$/i;
/** Cargo's, which changes with every version of a crate, of its dependencies and of rustc. */
const FOLDER_HASH = /-[0-9a-f]{16}$/;
const NEWLINE = 0x0a;
const MOST_REPORT_BYTES = 1024 * 1024;

export interface Compilation {
  /** The file that it writes, or null if it names none. */
  output: string | null;
  program: string;
}

/** Whether it only asks about the compiler, or compiles its standard input to try something out. */
export function isProbe(words: string[]): boolean {
  const readsInput = words.some((word, index) => word === "-" && words[index - 1] !== "-o");
  return readsInput || (outputOf(words) === null && words.some((word) => QUESTION.test(word)));
}

export function compilationOf(words: string[]): Compilation {
  const program = jobNameOf(words);
  return { output: outputOf(words), program: [program, ...crateKindOf(words)].join(" ") };
}

/** Cargo starts the crates that depend on this one as soon as rustc reports its metadata. */
export function reportsEarly(words: string[]): boolean {
  return valueOf(words, "--json")?.split(",").includes("artifacts") ?? false;
}

function outputOf(words: string[]): string | null {
  const [folder, crate] = [valueOf(words, "--out-dir"), valueOf(words, "--crate-name")];
  if (folder !== null && crate !== null) return join(folder.replace(FOLDER_HASH, ""), crate);
  const named = valueOf(words, "-o");
  if (named !== null) return named === "-" || named.startsWith("/dev/") ? null : named;
  const source = words.includes("-c") ? words.findLast((word) => SOURCE.test(word)) : undefined;
  return source === undefined ? null : `${basename(source, extname(source))}.o`;
}

/** One crate's library, program and tests have one name, and checking takes less than building. */
function crateKindOf(words: string[]): string[] {
  if (valueOf(words, "--crate-name") === null) return [];
  const kind = words.includes("--test") ? "test" : (valueOf(words, "--crate-type") ?? "bin");
  return valueOf(words, "--emit")?.includes("link") === false ? [kind, "check"] : [kind];
}

function valueOf(words: string[], option: string): string | null {
  for (const [index, word] of words.entries()) {
    if (word === option) return words[index + 1] ?? null;
    if (word.startsWith(`${option}=`)) return word.slice(option.length + 1);
  }
  return null;
}

/** A build tool shows a compiler's words only at its end, and Cargo again in every later build. */
export class CompilerOutput extends Destination {
  override async sayWaiting(message: string): Promise<void> {
    if (this.caller.isTerminal(STDERR)) await super.sayWaiting(message);
  }
}

/** Leaves out the reports that an earlier attempt has made, as Cargo fails on a second one. */
export class RustcOutput extends CompilerOutput {
  private readonly reported = new Set<string>();
  private unended: Buffer = Buffer.alloc(0);

  override async write(descriptor: Descriptor, bytes: Buffer): Promise<void> {
    if (descriptor !== STDERR) return super.write(descriptor, bytes);
    const all = Buffer.concat([this.unended, bytes]);
    const start = all.lastIndexOf(NEWLINE) + 1;
    // A report is a short line of JSON, which must be seen whole.
    const mayBeReport = all[start] === "{".charCodeAt(0) && all.length < MOST_REPORT_BYTES;
    this.unended = all.subarray(mayBeReport ? start : all.length);
    const text = all.toString("latin1", 0, all.length - this.unended.length);
    const lines = text.split(/(?<=\n)/).filter((line) => this.isNews(line));
    return super.write(STDERR, Buffer.from(lines.join(""), "latin1"));
  }

  override discardAttempt(): Promise<boolean> {
    this.unended = Buffer.alloc(0);
    return super.discardAttempt();
  }

  private isNews(line: string): boolean {
    if (!/^\{("\$message_type":"artifact",)?"artifact":/.test(line)) return true;
    const isRepeat = this.reported.has(line);
    this.reported.add(line);
    return !isRepeat;
  }
}
