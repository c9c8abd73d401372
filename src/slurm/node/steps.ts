/** Finds the tasks that `srun` has started on this node, which are not in the command's tree. */
import type { ProcessReading } from "../../runner/measure/proc.js";
import type { ProcessTable } from "../../runner/measure/process-table.js";
import { textOrEmpty } from "../../system/files.js";

/** Several nodes, even of different clusters, may share a host. These tell their steps apart. */
const NODE_VARIABLES = ["SLURM_CONF", "SLURMD_NODENAME"];

/**
 * They descend from a `slurmstepd` whose title is
 * like that of this process's parent, `slurmstepd: [57.batch]`. None are found where that is hidden.
 */
export function stepsIn(table: ProcessTable): ProcessReading[] {
  const prefix = /^(slurmstepd: \[.+\.)batch/.exec(titleOf(process.ppid))?.[1];
  if (prefix === undefined) return [];
  // The table may have a supervisor under the name of the slurmd that forked it.
  const supervisors = table.named(/^slurm(step)?d/).filter(({ pid }) => {
    const title = titleOf(pid);
    return title.startsWith(prefix) && /^\d/.test(title.slice(prefix.length));
  });
  return supervisors
    .map(({ pid }) => table.tree(pid, []).filter(({ name }) => name !== "slurmstepd"))
    .filter(([task]) => task !== undefined && !isOfAnotherNode(task))
    .flat();
}

function titleOf(pid: number): string {
  return textOrEmpty(`/proc/${pid}/cmdline`);
}

function isOfAnotherNode({ pid }: ProcessReading): boolean {
  const variables = textOrEmpty(`/proc/${pid}/environ`).split("\0");
  return NODE_VARIABLES.some((name) => {
    const [own, its] = [process.env[name], variables.find((one) => one.startsWith(`${name}=`))];
    return own !== undefined && its !== undefined && its !== `${name}=${own}`;
  });
}
