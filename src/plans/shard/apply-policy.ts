/** Places each phase under a storage policy, and records what the advice rested on. */
import type { CapacityReport, CapacityRequest, Snapshot } from "../../core/capacity/index.js";
import { assert, InputError } from "../../core/errors.js";
import type { Phase, PhaseKind } from "../../core/plans/phases.js";
import { hasFittingNode, placePhases, type Placed } from "../../core/plans/placement.js";
import { freshReport, parseSnapshot } from "../../input/snapshot.js";
import { formatTime } from "../../input/time.js";
import type { PlanPhase, SharedBudget } from "../format/plan-file.js";
import { jsonOf } from "../inputs/input-file.js";
import { requestOf, type Policy, type Profile } from "../inputs/policy.js";

interface Rejected {
  advisory: true;
  placement_guarantee: false;
  status: "unknown";
  reason: "snapshot_rejected";
  detail: string;
  usable_for_placement: false;
  queue_fitting_nodes: null;
  free_slots: null;
  request: CapacityRequest;
}

type PlacedStorage = Pick<PlanPhase, "placement" | "storage">;

type Advice = CapacityReport | Rejected;

export interface PolicyRecord {
  schema_version: 1;
  advisory: true;
  evaluated_at: string;
  policy_sha256: string;
  capacity_snapshot_sha256: string;
  node_local_feature: string;
  shared_budget: SharedBudget;
  capacity: Partial<Record<PhaseKind, { shared: Advice; node_local: Advice }>>;
  phase_order: string[];
  execution_receipt_required: true;
  admission_unchanged: true;
}

export interface AppliedPolicy {
  record: PolicyRecord;
  storageOf(entry: PlanPhase, kind: PhaseKind): PlacedStorage;
  notices: string[];
}

export function applyPolicy(policy: Policy, phases: Phase[]): AppliedPolicy {
  const { shared_budget: budget, node_local_feature } = policy.fields;
  const { adviceOn, rejections } = adviser(policy);
  const capacity: PolicyRecord["capacity"] = {};
  for (const { kind } of phases) {
    const profile = profileOf(policy, kind);
    capacity[kind] ??= {
      shared: adviceOn(requestOf(profile, "shared")),
      node_local: adviceOn(requestOf(profile, "node_local")),
    };
  }
  const placement = placePhases(
    phases,
    {
      availableInodes: budget.available_inodes,
      reservedInodes: budget.reserved_inodes,
      marginInodes: budget.margin_inodes,
    },
    (kind) => hasFittingNode(capacity[kind]?.node_local),
  );
  return {
    record: {
      schema_version: 1,
      advisory: true,
      evaluated_at: formatTime(policy.evaluatedAtMs),
      policy_sha256: policy.file.sha256,
      capacity_snapshot_sha256: policy.snapshot.sha256,
      node_local_feature,
      shared_budget: {
        ...budget,
        spendable_inodes: placement.spendableInodes,
        assigned_inodes: placement.assignedInodes,
        remaining_inodes: placement.spendableInodes - placement.assignedInodes,
        awaiting_inodes: placement.awaitingInodes,
      },
      capacity,
      phase_order: [...placement.phases.keys()],
      execution_receipt_required: true,
      admission_unchanged: true,
    },
    storageOf(entry, kind) {
      const placed = placement.phases.get(entry.name);
      assert(placed !== undefined, `${entry.name} was not placed`);
      return placedStorage(entry, placed, profileOf(policy, kind));
    },
    notices: [...rejections].map((cause) => `no phase can go node-local: ${cause}`),
  };
}

function profileOf({ fields, file }: Policy, kind: PhaseKind): Profile {
  const profile = fields.profiles[kind];
  if (profile) return profile;
  throw new InputError(`${file.path}: profiles.${kind} is missing, but the plan has such a phase`);
}

/** A stale or malformed snapshot fails no plan. It only leaves the advice unknown. */
function adviser({ snapshot, fields, evaluatedAtMs }: Policy): {
  adviceOn: (request: CapacityRequest) => Advice;
  rejections: Set<string>;
} {
  const options = { evaluatedAtMs, maxAgeSeconds: fields.max_age_seconds, sha256: snapshot.sha256 };
  const rejections = new Set<string>();
  let parsed: Snapshot | undefined;
  const adviceOn = (request: CapacityRequest): Advice => {
    try {
      // The complaint goes into the plan, whose bytes must not depend on where the policy lies.
      parsed ??= parseSnapshot(jsonOf({ ...snapshot, path: fields.capacity_snapshot }));
      return freshReport(parsed, request, options);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      rejections.add(error.message);
      return rejected(request, error.message);
    }
  };
  return { adviceOn, rejections };
}

function rejected(request: CapacityRequest, detail: string): Rejected {
  return {
    advisory: true,
    placement_guarantee: false,
    status: "unknown",
    reason: "snapshot_rejected",
    detail,
    usable_for_placement: false,
    queue_fitting_nodes: null,
    free_slots: null,
    request,
  };
}

function placedStorage(entry: PlanPhase, placed: Placed, profile: Profile): PlacedStorage {
  const isLocal = placed.placement === "node-local";
  return {
    placement: placed.placement,
    storage: {
      phase_id: entry.name,
      decision: placed.decision,
      compile_target: profile.compile_target,
      request: isLocal ? profile.node_local : profile.shared,
      execution_route: isLocal ? profile.node_local_route : profile.shared_route,
      requires_real_disk: entry.requires_real_disk,
      requires_node_local_disk: isLocal,
      admission_required: true,
      admission_bypass: false,
      execution_storage_verification_required: true,
      placement_guarantee: false,
      list_file: entry.file,
      list_sha256: entry.list_sha256,
      execution_list_file: entry.execution_list_file,
      execution_list_sha256: entry.execution_list_sha256,
    },
  };
}
