import { closureOf } from "../../../src/core/plans/closure.js";
import { graphOf, newStep } from "../../../src/core/plans/graph.js";
import { cutPhases } from "../../../src/core/plans/phases.js";

export interface Setup {
  shards?: number;
  installed?: string[];
  weights?: Record<string, number>;
  inodes?: Record<string, number>;
  accelerators?: string[];
  lift?: boolean;
}

/** Plans the listed roots of a graph that is given as each step's needs. */
export function plan(needs: Record<string, string[]>, roots: string[], setup: Setup = {}) {
  const graph = graphOf(
    Object.entries(needs).map(([id, ids]) =>
      newStep(id, { needs: ids, accelerator: setup.accelerators?.includes(id) ?? false }),
    ),
  );
  const lines = roots.map((root, index) => ({ number: index + 1, text: root, root }));
  const { order, faults } = closureOf(graph, lines, (id) => setup.installed?.includes(id) ?? false);
  const phases =
    faults.length > 0
      ? []
      : cutPhases(order, lines, {
          shards: setup.shards ?? 4,
          liftCpuPrerequisites: setup.lift ?? false,
          costOf: ({ id }) => ({
            weight: setup.weights?.[id] ?? 1,
            inodes: setup.inodes?.[id] ?? 0,
            requiresRealDisk: false,
          }),
        });
  const steps = Object.fromEntries(
    phases.map((phase) => [phase.name, phase.steps.map(({ step }) => step.id)]),
  );
  return { phases, faults, steps };
}
