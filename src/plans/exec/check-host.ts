/** The second and third checks: the route, the allocation, the host and the compiler's target. */
import { excerpt } from "../../config/blame.js";
import type { Execution } from "../../core/inodes/domain.js";
import { shortfalls, type Allocation } from "../../core/plans/allocation.js";
import { ask } from "../../inodes/ask.js";
import { parseCapacityRequest } from "../../input/snapshot.js";
import type { PhaseStorage } from "../format/plan-file.js";
import { currentAllocation } from "./allocation.js";
import { Breach, under, type Clause } from "./breach.js";

export async function checkHost(storage: PhaseStorage, execution: Execution): Promise<Allocation> {
  checkDeclared("route", storage.execution_route, execution.route);
  const allocation = await currentAllocation(execution);
  const request = under("request", () => parseCapacityRequest(storage.request));
  const lacking = shortfalls(request, allocation);
  if (lacking.length > 0) {
    const name = allocation.scheduler === "slurm" ? "Slurm job" : "attempt";
    const remedy = name === "attempt" ? "; [execution] gives its partitions and features" : "";
    throw new Breach("request", `${name} ${allocation.id} lacks ${lacking.join(", ")}${remedy}`);
  }
  checkDeclared("host target", request.host_target, execution.hostTarget);
  await checkCompileTarget(storage.compile_target, execution.compileTargetArgv);
  return allocation;
}

function checkDeclared(clause: Clause, planned: string, declared: string | null): void {
  if (declared === planned) return;
  const key = clause.replace(" ", "_");
  const here = declared === null ? `has no ${key}` : `has ${key} = "${declared}"`;
  throw new Breach(clause, `the plan has ${planned}, but [execution] ${here}`);
}

async function checkCompileTarget(planned: string, argv: string[] | null): Promise<void> {
  if (argv === null) {
    throw new Breach("compile target", "[execution] has no compile_target_command to tell it");
  }
  const { stdout, failure } = await ask(argv);
  if (failure !== null) throw new Breach("compile target", failure);
  const found = stdout.trim();
  if (found !== planned) {
    throw new Breach(
      "compile target",
      `the plan has ${planned}, but here it is "${excerpt(found)}"`,
    );
  }
}
