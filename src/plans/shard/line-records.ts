/** What the plan says of each line of the build list, under the keys that eb-stack gives it. */
import type { Needed } from "../../core/plans/closure.js";
import { groupSteps } from "../../core/plans/groups.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import type { Phase } from "../../core/plans/phases.js";
import type { RootRecord } from "../format/plan-file.js";
import type { BuildLine } from "../inputs/build-list.js";
import type { Inputs } from "./read-inputs.js";

export interface LineRecord extends RootRecord {
  source: string | null;
  /** Both are null for a line that is left out. */
  group: number | null;
  shard: string | null;
  /** All that must be built for it, in dependency order. */
  closure: string[];
  /** eb-stack plans a line that it cannot read as opaque. snug refuses such a line. */
  opaque: null;
  opaque_reason: null;
}

/** A record takes as much room as this many names in a closure. */
const NAMES_PER_RECORD = 10;

export function rootRecord({ number, text, name, root }: BuildLine): RootRecord {
  return { line: number, text, easyconfig: name, module: root };
}

/** Null past the limit, since closures grow as lines times steps and no run needs them. */
export function lineRecords(inputs: Inputs, phases: Phase[]): LineRecord[] | null {
  const { lines, installedLines, order } = inputs;
  const spent = (lines.length + installedLines.length) * NAMES_PER_RECORD;
  const room = STORAGE_LIMITS.recordedNames - spent;
  if (order.length > room) return null;
  const byId = new Map(order.map((needed) => [needed.step.id, needed]));
  const closures = closuresOf(lines, byId, room);
  if (closures === null) return null;
  const roots = lines.flatMap(({ root }) => byId.get(root) ?? []);
  const groups = new Map(
    groupSteps(order, roots).groups.flatMap((group, index) =>
      group.map(({ step }) => [step.id, index + 1] as const),
    ),
  );
  const phaseNames = new Map(
    phases.flatMap(({ name, steps }) => steps.map(({ step }) => [step.id, name] as const)),
  );
  return [...lines, ...installedLines]
    .sort((a, b) => a.number - b.number)
    .map((line) => ({
      ...rootRecord(line),
      source: line.options.source,
      group: groups.get(line.root) ?? null,
      shard: phaseNames.get(line.root) ?? null,
      closure: closures.get(line.root) ?? [],
      opaque: null,
      opaque_reason: null,
    }));
}

/** By root. `byId` is in dependency order. Null if they hold more than `limit` names. */
function closuresOf(
  lines: BuildLine[],
  byId: Map<string, Needed>,
  limit: number,
): Map<string, string[]> | null {
  const places = new Map([...byId.keys()].map((id, index) => [id, index]));
  const closures = new Map<string, string[]>();
  let room = limit;
  for (const { root } of lines) {
    const reached = new Set([byId.get(root) ?? []].flat());
    for (const { needs } of reached) for (const need of needs) reached.add(need);
    room -= reached.size;
    if (room < 0) return null;
    const ids = [...reached].map(({ step }) => step.id);
    closures.set(
      root,
      ids.sort((a, b) => (places.get(a) ?? 0) - (places.get(b) ?? 0)),
    );
  }
  return closures;
}
