/** What `{}` stands for in each step's command. */
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import type { Needed } from "../../core/plans/closure.js";
import { argumentOf, type Step } from "../../core/plans/graph.js";
import { isRecipe } from "../../core/plans/names.js";
import { asWord, withFirstWord } from "../../input/words.js";
import type { BuildLine } from "../inputs/build-list.js";
import { isEasyBuildFormat, type GraphFormat } from "../inputs/graph-file.js";

export interface StepLines {
  of(step: Step): string;
  /** The steps that two lines would download from different places. */
  contested: string[];
}

/** `order` is the closure of `lines`. Of a step's lines, the first counts. */
export function stepLines(order: Needed[], lines: BuildLine[], format: GraphFormat): StepLines {
  const ownLines = new Map(lines.toReversed().map((line) => [line.root, line]));
  if (format === "easybuild" && lines.some(({ name }) => isRecipe(name))) {
    refuseWithoutRecipes(order, ownLines);
  }
  const { donors, contested } = inheritance(order, ownLines);
  const isEasyBuild = isEasyBuildFormat(format);
  const of = (step: Step): string => {
    const line = ownLines.get(step.id);
    const word = argumentOf(step);
    // A site hides a module where it is needed, so the recipe alone would build a visible one.
    const hiding = isEasyBuild && /\/\.[^/]+$/.test(step.id) ? ["--hidden"] : [];
    if (line === undefined) {
      const inherited = donors.get(step.id)?.options.inherited ?? [];
      return [word ?? step.id, ...hiding, ...inherited].map(asWord).join(" ");
    }
    if (!isEasyBuild || word === null) return line.text;
    // eb takes no module's name, and may find another file for a recipe's name than was planned.
    if (!isRecipe(line.name)) return withFirstWord(line.text, word, ...hiding);
    return format === "easyconfigs" ? withFirstWord(line.text, word) : line.text;
  };
  return { of, contested };
}

function refuseWithoutRecipes(order: Needed[], ownLines: Map<string, BuildLine>): void {
  const bare = order.filter(
    ({ step }) =>
      step.file === null && step.command === null && !isRecipe(ownLines.get(step.id)?.name ?? ""),
  );
  if (bare.length === 0) return;
  throw new InputError(
    `the graph has no versions, so it names no recipe for ` +
      `${excerpt(bare.map(({ step }) => step.id).join(", "))}; give --easyconfigs in place of ` +
      "--graph, or add a second version of any one package to the call of eb --dep-graph",
  );
}

/** An unlisted step takes the download options of the first line with any that needs it. */
function inheritance(
  order: Needed[],
  ownLines: Map<string, BuildLine>,
): { donors: Map<string, BuildLine>; contested: string[] } {
  const donors = new Map<string, BuildLine>();
  const contested = new Set<string>();
  for (const { step, needs } of order.toReversed()) {
    const donor = ownLines.get(step.id) ?? donors.get(step.id);
    if (donor === undefined || donor.options.inherited.length === 0) continue;
    for (const { id } of needs.map((need) => need.step).filter(({ id }) => !ownLines.has(id))) {
      const rival = donors.get(id) ?? donor;
      if (String(rival.options.inherited) !== String(donor.options.inherited)) contested.add(id);
      donors.set(id, rival.number < donor.number ? rival : donor);
    }
  }
  return { donors, contested: [...contested] };
}
