/** Reads a build list, and finds the step that each line names. */
import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { FaultList, faultsText, type Fault } from "../../core/plans/closure.js";
import type { Graph, ListLine, Step } from "../../core/plans/graph.js";
import { isRecipe, type StepNames } from "../../core/plans/names.js";
import { wordsOf } from "../../input/words.js";
import { didYouMean } from "../../system/suggest.js";
import { lineOptions, NO_OPTIONS, type LineOptions } from "../easybuild/line-options.js";
import { contentLines, type InputFile, type Line } from "./input-file.js";

export interface Listed extends Line {
  /** Its first word. */
  name: string;
  options: LineOptions;
}

export type BuildLine = Listed & ListLine;

export interface Lookup {
  graph: Graph;
  names: StepNames;
  /** What EasyBuild said of some lines, by number. */
  known: ReadonlyMap<number, { module: string } | { error: string }>;
  /** Takes an id, or the name of a recipe that is not in the graph. */
  isInstalled: (name: string) => boolean;
}

export interface Roots {
  lines: BuildLine[];
  /** The lines that are left out. */
  installed: BuildLine[];
  /** By id: steps that the graph lacks, for lines that rename what their recipe builds. */
  variants: Map<string, Step>;
  faults: Fault[];
}

/** A suggestion costs a pass over the graph, so only the first few unknown names get one. */
const SUGGESTIONS = 5;

/** A line has EasyBuild's options if it names a recipe, or if the whole graph is EasyBuild's. */
export function readBuildList(file: InputFile, isEasyBuild: boolean): Listed[] {
  const faults = new FaultList();
  const listed = contentLines(file).map(({ number, text }) => {
    const [name = "", ...words] = blaming(`${file.path}:${number}`, () => wordsOf(text));
    const hasOptions = words.length > 0 && (isEasyBuild || isRecipe(name));
    const options = hasOptions ? lineOptions(words) : NO_OPTIONS;
    if (options.fault !== null) faults.add(options.fault, number);
    return { number, text, name, options };
  });
  if (listed.length === 0) throw new InputError(`${file.path}: names no step; give one a line`);
  if (faults.all().length > 0) throw new InputError(`${file.path}: ${faultsText(faults.all())}`);
  return listed;
}

export function findRoots(listed: Listed[], { graph, names, known, isInstalled }: Lookup): Roots {
  const variants: Roots["variants"] = new Map();
  const lines: BuildLine[] = [];
  const installed: BuildLine[] = [];
  const faults = new FaultList();
  let unknown = 0;
  for (const line of listed) {
    const { name, number, options } = line;
    const said = known.get(number);
    const [root, ...others] = said ? ("module" in said ? [said.module] : []) : names.findRoot(name);
    const step = graph.get(root ?? "");
    if (others.length > 0) {
      const choices = excerpt([root, ...others].join(" or "), 200);
      faults.add(`${excerpt(name)} may be ${choices} (write the whole id)`, number);
    } else if (step !== undefined && options.renaming.length > 0) {
      const id = [step.id, ...options.renaming].join(" ");
      variants.set(id, { ...step, id, needs: [...step.needs] });
      lines.push(Object.assign(line, { root: id }));
    } else if (!options.isForced && isInstalled(root ?? name)) {
      installed.push(Object.assign(line, { root: root ?? name }));
    } else if (root !== undefined) {
      lines.push(Object.assign(line, { root }));
    } else if (said !== undefined && "error" in said) {
      faults.add(`${excerpt(name, 200)}: ${said.error}`, number);
    } else {
      unknown += 1;
      const hint = unknown > SUGGESTIONS ? "" : didYouMean(name, spellings(name, graph), "");
      faults.add(`${excerpt(name, 200)} is not in the graph${hint && ` (${hint})`}`, number);
    }
  }
  return { lines, installed, variants, faults: faults.all() };
}

function spellings(like: string, graph: Graph): Iterable<string> {
  if (!isRecipe(like)) return graph.keys();
  return [...graph.keys()].map((id) => `${id.replace("/", "-")}.eb`);
}
