/** Finds the tasks that `srun` has started on this node, which are not in the command's tree. */
import type { ProcessReading } from "../../runner/measure/proc.js";
import type { ProcessTable } from "../../runner/measure/process-table.js";
import { textOrEmpty } from "../../system/files.js";

/** Several nodes, even of different clusters, may share a host. These tell their steps apart. */
const NODE_VARIABLES = ["SLURM_CONF", "SLURMD_NODENAME"];

export interface Step {
  tasks: ProcessReading[];
  /** Its part of the job's memory on this node. Under `--mem-per-cpu`, that is its part of the CPUs. */
  share: number;
}

/**
 * They descend from a `slurmstepd` whose title is
 * like that of this process's parent, `slurmstepd: [57.batch]`. None are found where that is hidden.
 */
export function stepsIn(table: ProcessTable): Step[] {
  const prefix = /^(slurmstepd: \[.+\.)batch/.exec(titleOf(process.ppid))?.[1];
  if (prefix === undefined) return [];
  // The table may have a supervisor under the name of the slurmd that forked it.
  const supervisors = table.named(/^slurm(step)?d/).filter(({ pid }) => {
    const title = titleOf(pid);
    return title.startsWith(prefix) && /^\d/.test(title.slice(prefix.length));
  });
  return supervisors.flatMap(({ pid }) => {
    const tasks = table.tree(pid, []).filter(({ name }) => name !== "slurmstepd");
    if (tasks[0] === undefined) return [];
    const variable = variablesOf(tasks[0].pid);
    return isOfAnotherNode(variable) ? [] : { tasks, share: shareOf(variable) };
  });
}

function titleOf(pid: number): string {
  return textOrEmpty(`/proc/${pid}/cmdline`);
}

type Variables = (name: string) => string | undefined;

function variablesOf(pid: number): Variables {
  const entries = textOrEmpty(`/proc/${pid}/environ`).split("\0");
  return (name) => entries.find((one) => one.startsWith(`${name}=`))?.slice(name.length + 1);
}

function isOfAnotherNode(variable: Variables): boolean {
  return NODE_VARIABLES.some((name) => {
    const [own, its] = [process.env[name], variable(name)];
    return own !== undefined && its !== undefined && its !== own;
  });
}

function shareOf(variable: Variables): number {
  const unit = ["CPU", "GPU"].find((name) => process.env[`SLURM_MEM_PER_${name}`]);
  const name = `SLURM_${unit}S_ON_NODE`;
  return (unit && Number(variable(name)) / Number(process.env[name])) || 1;
}
