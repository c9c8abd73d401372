import { blaming, excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { FaultList, type Fault } from "../../core/plans/closure.js";
import type { Graph, ListLine } from "../../core/plans/graph.js";
import type { StepNames } from "../../core/plans/names.js";
import { wordsOf } from "../../input/words.js";
import { didYouMean } from "../../system/suggest.js";
import { contentLines, type InputFile } from "./input-file.js";

/** A suggestion costs a pass over the graph, so only the first few unknown names get one. */
const SUGGESTIONS = 5;

/** The lines that name a step, and the faults of those that do not. */
export function readBuildList(
  file: InputFile,
  graph: Graph,
  names: StepNames,
  isInstalledName: (name: string) => boolean,
): { lines: ListLine[]; faults: Fault[]; installed: string[] } {
  const content = contentLines(file);
  if (content.length === 0) throw new InputError(`${file.path}: names no step; give one a line`);
  const lines: ListLine[] = [];
  const installed: string[] = [];
  const faults = new FaultList();
  let unknown = 0;
  for (const { number, text } of content) {
    const [name = ""] = blaming(`${file.path}:${number}`, () => wordsOf(text));
    const [root, ...others] = names.findRoot(name);
    if (others.length > 0) {
      const choices = excerpt([root, ...others].join(" or "), 200);
      faults.add(`${excerpt(name)} may be ${choices} (write the whole id)`, number);
    } else if (isInstalledName(root ?? name)) {
      installed.push(root ?? name);
    } else if (root === undefined) {
      unknown += 1;
      const hint = unknown > SUGGESTIONS ? "" : didYouMean(name, spellings(name, graph), "");
      faults.add(`${excerpt(name, 200)} is not in the graph${hint && ` (${hint})`}`, number);
    } else {
      lines.push({ number, text, root });
    }
  }
  return { lines, faults: faults.all(), installed };
}

function spellings(like: string, graph: Graph): Iterable<string> {
  if (!like.endsWith(".eb")) return graph.keys();
  return [...graph.keys()].map((id) => `${id.replace("/", "-")}.eb`);
}
