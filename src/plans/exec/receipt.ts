/** The record of what was verified before a phase's first step, and of how its steps went. */
import { mkdir, rename, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import type { ReceiptView } from "../../api/plans.js";
import { verdictJson } from "../../core/inodes/admission.js";
import type { Allocation } from "../../core/plans/allocation.js";
import type { Answered } from "../../inodes/index.js";
import { formatTime } from "../../input/time.js";
import { safeJson } from "../../shell/output/print.js";
import { bootId } from "../../system/process-identity.js";
import { systemCause } from "../../system/system-error.js";
import { RECEIPTS_FOLDER } from "../format/folder.js";
import type { PlanPhase } from "../format/plan-file.js";
import type { OpenPlan } from "../tasks.js";
import type { CheckedRoot, Host } from "./check-roots.js";
import { rootJson } from "./roots.js";

export interface Verified extends Host {
  plan: OpenPlan;
  phase: PlanPhase;
  /** Null for a plan without a policy, which asks for none. */
  allocation: Allocation | null;
  roots: CheckedRoot[];
}

/** Only the keys that change while the phase runs are named. */
export interface PhaseReceipt extends Record<string, unknown> {
  /** These two are null while the phase runs, and stay so if it is killed. */
  ended_at: string | null;
  exit_code: number | null;
  steps: ReceiptView["steps"];
  kept_home: string | null;
}

export function newReceipt(
  verified: Verified,
  admissions: Answered[],
  skipped: number,
): PhaseReceipt {
  const { plan, phase, allocation, roots, proof, guest } = verified;
  const { storage } = phase;
  return {
    schema_version: 1,
    plan: plan.path,
    plan_sha256: plan.sha256,
    phase_id: phase.name,
    execution_list_file: phase.execution_list_file,
    execution_list_sha256: phase.execution_list_sha256,
    placement: phase.placement ?? null,
    request: storage?.request ?? null,
    execution_route: storage?.execution_route ?? null,
    host_target: storage?.request.host_target ?? null,
    compile_target: storage?.compile_target ?? null,
    allocation: allocation && allocationJson(allocation),
    run: Number(process.env.SNUG_RUN) || null,
    attempt: Number(process.env.SNUG_ATTEMPT) || null,
    host: hostname(),
    boot_id: bootId(),
    guest,
    host_proof_sha256: proof?.sha256 ?? null,
    roots: roots.map((root) => ({ ...rootJson(root), evidence: root.evidence })),
    admissions: admissions.map(({ domain, verdict }) => ({
      domain: domain.name,
      path: domain.path,
      ...verdictJson(verdict),
    })),
    started_at: formatTime(Date.now()),
    ended_at: null,
    exit_code: null,
    steps_finished_earlier: skipped,
    steps: [],
    kept_home: null,
  } satisfies PhaseReceipt & ReceiptView;
}

function allocationJson({ memoryMib, gpuTypes, isExclusive, ...rest }: Allocation): object {
  return { ...rest, memory_mib: memoryMib, gpu_types: gpuTypes, exclusive_node: isExclusive };
}

/** Names sort by phase and then by time. */
export function receiptPath({ plan, phase }: Verified): string {
  const time = new Date().toISOString().replace(/[-:.]/g, "");
  return join(plan.folder, RECEIPTS_FOLDER, `${phase.name}.${time}.json`);
}

export async function writeReceipt(path: string, receipt: PhaseReceipt): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(`${path}.new`, `${safeJson(receipt)}\n`, { flush: true });
    await rename(`${path}.new`, path);
  } catch (error) {
    throw new Error(`cannot write the receipt ${path}: ${systemCause(error)}`);
  }
}
