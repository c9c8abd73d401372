/** A classic Snakemake benchmark does not name its rule, which only its path can tell. */
import { basename, dirname, relative, resolve, sep } from "node:path";
import { InputError } from "../../core/errors.js";
import type { InputFile, Source } from "../record.js";

const BENCHMARK_FOLDER = /(^|[_.-])bench(marks?)?$/i;
/** How far above a file its `benchmarks` folder is looked for. */
const DEEPEST_FOLDERS = 4;
const NOT_A_RULE = /^(bench(marks?)?|txt|tsv|csv|jsonl?|log|gz|)$/i;
/** `12`, `s1`, `chr2`, `hg38` and `SRR1234`, but neither `bowtie2` nor `01_trim` nor `step1`. */
const LIKE_A_VALUE =
  /^(?:\d+$|[a-z]\d+$|(?:sample|chr|rep|lane|batch|hg|mm|grc[a-z])[_-]?\d)|\d{4}/i;
const RULE_FIELD = "{rule}";
const GIVE_END = "give its end as the Snakefile does, such as 'benchmarks/{rule}/{sample}.tsv'";

/**
 * Finds rules by the user's pattern, and else guesses them from the layout of all the files. In
 * `kit/coverage/a.txt` both folders name the rule, and in `align/s1/chr1.txt` the second is a
 * wildcard's value.
 */
export class RuleNames {
  private layout: Layout | undefined;
  private readonly expression: RegExp | null;
  private fitsAnyFile: boolean | undefined;
  /** By rule, the first file that the pattern gave it, and the part of its path above the match. */
  private readonly firsts = new Map<string, { path: string; above: string }>();

  constructor(
    private readonly files: readonly InputFile[],
    private readonly pattern: string | undefined,
  ) {
    this.expression = pattern === undefined || isRuleName(pattern) ? null : expressionOf(pattern);
  }

  /** Of any file, and with no notes. */
  suggest(file: InputFile): string {
    if (isRuleName(this.pattern)) return this.pattern ?? "";
    return this.match(file)?.[1] ?? this.guess(file);
  }

  /** Of a benchmark that does not name its rule. */
  ruleOf(file: InputFile, note: Source["note"]): string {
    const { path } = file;
    const rule = this.suggest(file);
    const match = this.match(file);
    if (match?.[1] !== undefined) {
      const above = match.input.slice(0, match.index);
      const first = this.firsts.get(rule) ?? { path, above };
      this.firsts.set(rule, first);
      if (first.above === above) return rule;
      const fault = `--rule-from gives ${first.path} and ${path} the one name "${rule}"`;
      note("merged folders", `${fault}; if they are unlike rules, give their folders apart`);
    } else if (this.expression !== null) {
      const fault = `${path}: --rule-from '${this.pattern}' finds no {rule} in this path`;
      this.fitsAnyFile ??= this.files.some((other) => this.match(other)?.[1] !== undefined);
      if (!this.fitsAnyFile) throw new InputError(`${fault}; ${GIVE_END}`);
      note("rule from path", `${fault}, so the rule of such files is a guess, here "${rule}"`);
    } else if (this.pattern === undefined) {
      note(
        "rule from path",
        `classic benchmarks do not name their rule, so it comes from the path: "${rule}" for ${path}; ` +
          "if that is wrong, give a pattern such as --rule-from '{sample}.{rule}.tsv', or a name",
      );
    }
    return rule;
  }

  private match({ path }: InputFile): RegExpExecArray | null {
    return this.expression?.exec(resolve(path)) ?? null;
  }

  private guess(file: InputFile): string {
    const { wildcardParents, numbered } = (this.layout ??= layoutOf(this.files));
    const folders = foldersOf(file);
    const isValue = (at: number): boolean => wildcardParents.has(folders.slice(0, at).join("/"));
    const named = folders.filter((_, at) => !isValue(at));
    if (named.length > 0) return named.join("/");
    const stem = stemOf(file, folders);
    if (stem === null) return basename(dirname(resolve(file.path)));
    const rule = withoutNumbers(stem);
    // Beside `call_1` and `call_2`, the figure for `call` must cover `call_X` too.
    const start = stem.replace(/[_-][^_-]*$/, "");
    return rule === stem && numbered.has(start) ? start : rule;
  }
}

interface Layout {
  /** The folders whose subfolders are the values of a wildcard. The top one is "". */
  wildcardParents: Set<string>;
  /** The rules that file names give before a number. */
  numbered: Set<string>;
}

/** One value makes all its sibling folders values: a rule's figure must not cover only some. */
function layoutOf(files: readonly InputFile[]): Layout {
  const subfolders = new Map<string, Set<string>>();
  const stems = new Set<string>();
  const numbered = new Set<string>();
  for (const file of files) {
    const folders = foldersOf(file);
    folders.forEach((name, at) => {
      const parent = folders.slice(0, at).join("/");
      subfolders.set(parent, (subfolders.get(parent) ?? new Set<string>()).add(name));
    });
    const stem = stemOf(file, folders);
    if (stem === null) continue;
    if (folders.length > 0) stems.add(stem);
    if (withoutNumbers(stem) !== stem) numbered.add(withoutNumbers(stem));
  }
  const wildcardParents = new Set<string>();
  for (const [parent, children] of subfolders) {
    const names = [...children];
    // Top folders are nearly always rules, so only a name's own look counts against one.
    const isRepeated =
      parent !== "" &&
      (names.every((name) => stems.has(name)) ||
        new Set(names.map((name) => name.replace(/\d+/g, "0"))).size < names.length);
    const valueLike = names.filter((name) => LIKE_A_VALUE.test(name)).length;
    const least = parent === "" ? names.length / 2 : 0;
    if (isRepeated || valueLike > least) wildcardParents.add(parent);
  }
  return { wildcardParents, numbered };
}

/** The folders below `benchmarks`, or else below the one that the user named. */
function foldersOf({ path, folder }: InputFile): string[] {
  const parent = dirname(resolve(path));
  const below = folder === null ? [] : relative(folder, parent).split(sep).filter(Boolean);
  const folders = below.length > 0 ? below : parent.split(sep).slice(-DEEPEST_FOLDERS);
  const marker = folders.findLastIndex((name) => BENCHMARK_FOLDER.test(name));
  return marker < 0 ? below : folders.slice(marker + 1);
}

/** `align` from `align.sample1.tsv`, `s1.align_benchmark.txt` or `liver/liver_align.txt`. */
function stemOf({ path }: InputFile, folders: readonly string[]): string | null {
  const name = basename(path);
  const value = folders.find(
    (folder) => /^[._-]/.test(name.slice(folder.length)) && name.startsWith(folder),
  );
  const parts = name.slice(value === undefined ? 0 : value.length + 1).split(".");
  const words = parts.filter((part) => !NOT_A_RULE.test(part));
  const stem = words.find((word) => !LIKE_A_VALUE.test(withoutNumbers(word))) ?? words[0];
  return stem?.replace(/(?<=.)[_-]benchmarks?(?=$|[_-]\d)/i, "") ?? null;
}

function withoutNumbers(stem: string): string {
  return stem.replace(/(?<=.)([_-]\d+)+$/, "");
}

/** Whether `--rule-from` gives the rule itself, rather than its place in a path. */
export function isRuleName(pattern: string | undefined): boolean {
  return pattern !== undefined && !/[{*/]/.test(pattern);
}

/** A pattern matches the end of a path. */
function expressionOf(pattern: string): RegExp {
  const expression = pattern.replace(/\{[^{}]*\}|[^\w]/g, (part, at) => {
    if (part === RULE_FIELD && at === pattern.indexOf(RULE_FIELD)) return "([^/]+?)";
    if (part === "*" || part.length > 1) return "[^/]+?";
    return `\\${part}`;
  });
  return new RegExp(`(?:^|/)${expression}(?:\\.gz)?$`);
}
