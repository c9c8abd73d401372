/** A phase's lists, and its entries in the plan. */
import { dirname } from "node:path";
import { stepCost } from "../../core/plans/costs.js";
import type { Step } from "../../core/plans/graph.js";
import type { Phase, PhaseKind } from "../../core/plans/phases.js";
import { withFirstWord } from "../../input/words.js";
import { sha256 } from "../../system/sha256.js";
import type { PhaseOrigin, PlanPhase, PlanStep } from "../format/plan-file.js";
import type { Copies } from "./copies.js";
import { rootRecord } from "./line-records.js";
import type { Inputs } from "./read-inputs.js";

export interface WrittenPhase {
  kind: PhaseKind;
  entry: PlanPhase & PhaseOrigin;
  steps: PlanStep[];
  /** Contents by file name. */
  lists: Map<string, string>;
}

/** With `copies` there is a second list that names them, and execution is bound to that one. */
export function writePhase(phase: Phase, inputs: Inputs, copies: Copies | null): WrittenPhase {
  const listed = phase.steps.filter(({ lines }) => phase.kind !== "shards" || lines.length > 0);
  const listOf = (named: Copies | null): string =>
    listed
      .flatMap(({ step, lines }) => {
        const texts =
          lines.length > 0 ? lines.map(({ text }) => text) : [inputs.stepLines.of(step)];
        return texts.map((text) => `${namingCopy(text, step, named)}\n`);
      })
      .join("");
  const file = `${phase.name}.list`;
  const list = listOf(null);
  const executionFile = copies === null ? file : `${phase.name}.local.list`;
  const executionList = copies === null ? list : listOf(copies);
  return {
    kind: phase.kind,
    entry: {
      name: phase.name,
      file,
      list_sha256: sha256(list),
      execution_list_file: executionFile,
      execution_list_sha256: sha256(executionList),
      weight: phase.weight,
      modules: phase.steps.map(({ step }) => step.id),
      inode_footprint: phase.footprintInodes,
      requires_real_disk: phase.requiresRealDisk,
      ...originOf(phase, inputs),
    },
    steps: phase.steps.map(({ step }) => ({
      id: step.id,
      line: namingCopy(inputs.stepLines.of(step), step, copies),
      command: step.command,
      copy_sha256: copies?.get(step.id)?.source.sha256,
      recipe_folder: copies && inputs.recipes && step.file ? dirname(step.file) : undefined,
    })),
    lists: new Map([
      [file, list],
      [executionFile, executionList],
    ]),
  };
}

function namingCopy(line: string, step: Step, copies: Copies | null): string {
  const copy = copies?.get(step.id);
  return copy === undefined ? line : withFirstWord(line, copy.path);
}

function originOf({ kind, steps, footprintInodes }: Phase, inputs: Inputs): PhaseOrigin {
  const peak = steps
    .map(({ step }) => ({ id: step.id, inodes: stepCost(step, inputs.costs).inodes }))
    .reduce((most, next) => (next.inodes > most.inodes ? next : most));
  const numbers = steps.flatMap(({ lines }) => lines.map(({ number }) => number));
  const footprint = { inode_peak_module: peak.id, inode_overhead: footprintInodes - peak.inodes };
  if (kind === "prelude") return footprint;
  if (kind === "shards") return { ...footprint, lines: numbers };
  const own = new Set(numbers);
  return {
    ...footprint,
    roots: inputs.lines.filter(({ number }) => own.has(number)).map(rootRecord),
  };
}
