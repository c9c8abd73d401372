import { z } from "zod";
import { blaming, excerpt } from "../../config/blame.js";
import { isTable } from "../../config/kinds.js";
import { InputError } from "../../core/errors.js";
import { graphFromDot, type Dialect } from "../../core/plans/dot-graph.js";
import { looksLikeDot } from "../../core/plans/dot-tokens.js";
import { graphOf, newStep, type Graph, type Step } from "../../core/plans/graph.js";
import { stepCommand } from "../format/plan-file.js";
import { checked, jsonOf, textOf, type InputFile } from "./input-file.js";

/** `easyconfigs` is no file's: EasyBuild made the graph from recipes. */
export type GraphFormat = Dialect | "json" | "easyconfigs";

export function isEasyBuildFormat(format: GraphFormat): boolean {
  return format === "easybuild" || format === "easyconfigs";
}

export interface GraphInput {
  graph: Graph;
  format: GraphFormat;
}

const STEP = z.strictObject({
  needs: z.array(z.string()).nullish(),
  command: stepCommand.nullish(),
  file: z.string().nullish(),
  accelerator: z.boolean().nullish(),
});

/** JSON or DOT, whatever the file is called. */
export function readGraph(file: InputFile, dialect: Dialect | null): GraphInput {
  const text = textOf(file);
  if (looksLikeJson(text)) {
    if (dialect !== null) throw new InputError(`${file.path}: is JSON, so leave out --dialect`);
    const json = jsonOf(file, text);
    return { graph: blaming(file.path, () => graphOf(jsonSteps(json))), format: "json" };
  }
  if (!looksLikeDot(text)) {
    throw new InputError(
      `${file.path}: is no graph; give JSON {"steps": …} or DOT (digraph { … })`,
    );
  }
  const read = blaming(file.path, () => graphFromDot(text, dialect));
  return { graph: read.graph, format: read.dialect };
}

/** Text before the JSON does not count, so that the complaint can be about that text. */
function looksLikeJson(text: string): boolean {
  return !looksLikeDot(text) && /^[ \t]*[{[]/m.test(text);
}

function jsonSteps(json: unknown): Step[] {
  if (!isTable(json) || !isTable(json.steps)) {
    throw new InputError('has no steps; write {"steps": {"ID": {"needs": ["OTHER"]}}}');
  }
  return Object.entries(json.steps).map(([id, raw]) => {
    const fields = blaming(`step ${excerpt(id)}`, () => checked(STEP, raw));
    return newStep(id, {
      needs: fields.needs ?? [],
      command: fields.command ?? null,
      file: fields.file ?? null,
      accelerator: fields.accelerator ?? false,
    });
  });
}
