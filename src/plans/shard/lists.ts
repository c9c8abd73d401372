/** A phase's lists, and its entries in the plan. */
import type { Phase, PhaseKind } from "../../core/plans/phases.js";
import { asWord, withFirstWord } from "../../input/words.js";
import { sha256 } from "../../system/sha256.js";
import type { PlanPhase, PlanStep } from "../format/plan-file.js";
import type { Copies } from "./copies.js";

export interface WrittenPhase {
  kind: PhaseKind;
  entry: PlanPhase;
  steps: PlanStep[];
  /** Contents by file name. */
  lists: Map<string, string>;
}

type Member = Phase["steps"][number];

/** With `copies` there is a second list that names them, and execution is bound to that one. */
export function writePhase(phase: Phase, copies: Copies | null): WrittenPhase {
  const listed = phase.steps.filter(({ lines }) => phase.kind !== "shards" || lines.length > 0);
  const listOf = (named: Copies | null): string =>
    listed.flatMap((member) => linesOf(member, named).map((line) => `${line}\n`)).join("");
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
    },
    steps: phase.steps.map((member) => ({
      id: member.step.id,
      line: linesOf(member, copies)[0] ?? "",
      command: member.step.command,
      copy_sha256: copies?.get(member.step.id)?.source.sha256,
    })),
    lists: new Map([
      [file, list],
      [executionFile, executionList],
    ]),
  };
}

/** A step's lines as written if it is listed, else its file or id. */
function linesOf({ step, lines }: Member, copies: Copies | null): string[] {
  const texts = lines.length > 0 ? lines.map(({ text }) => text) : [asWord(step.file ?? step.id)];
  const copy = copies?.get(step.id);
  return copy === undefined ? texts : texts.map((text) => withFirstWord(text, copy.path));
}
