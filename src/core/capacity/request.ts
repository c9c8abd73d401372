import * as read from "../../input/fields.js";
import { CAPACITY_LIMITS } from "./limits.js";

/** What one job needs on one node. Defaults and whole-node memory are already resolved. */
export interface CapacityRequest {
  partition: string;
  host_target: string;
  /** All of them are required. */
  features: string[];
  cpus: number;
  memory_mib: number;
  gpus: number;
  gpu_type: string | null;
  /** Null where it is not known whether jobs share a node. */
  exclusive_node: boolean | null;
  max_slots_per_node: number | null;
}

export const parseCapacityRequest: (value: unknown) => CapacityRequest =
  read.object<CapacityRequest>({
    partition: read.name,
    host_target: read.name,
    features: read.withDefault(read.list(read.feature, CAPACITY_LIMITS.names), []),
    cpus: read.wholeNumber(1),
    memory_mib: read.wholeNumber(1),
    gpus: read.withDefault(read.wholeNumber(0), 0),
    gpu_type: read.optional(read.name),
    exclusive_node: read.optional(read.yesOrNo),
    max_slots_per_node: read.optional(read.wholeNumber(1)),
  });
