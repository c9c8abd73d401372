/** From a snapshot's JSON and a request to the report that `snug capacity --json` prints. */
import { sha256 } from "@noble/hashes/sha2";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils";
import {
  CAPACITY_LIMITS,
  DEFAULT_MAX_AGE_SECONDS,
  type CapacityReport,
  type CapacityRequest,
  type PendingJob,
  type Snapshot,
  type SnapshotNode,
} from "../core/capacity/index.js";
import { InputError } from "../core/errors.js";
import { formatBytes } from "../core/units.js";
import * as read from "../input/fields.js";
import { parseBoundedJson } from "../input/json.js";
import { freshReport, parseCapacityRequest, parseSnapshot } from "../input/snapshot.js";

type Needing<Whole, Key extends keyof Whole> = Pick<Whole, Key> & Partial<Whole>;

/** A snapshot as it is written: what is unknown may be left out. */
export interface SnapshotInput extends Partial<
  Omit<Snapshot, "schema_version" | "nodes" | "pending_jobs">
> {
  schema_version: number;
  observed_at: string;
  nodes: readonly Needing<SnapshotNode, "name" | "target" | "partitions">[];
  pending_jobs?: readonly PendingJobInput[] | null;
}

type PendingJobInput = Needing<Omit<PendingJob, "id">, "state" | "partitions"> & {
  id: string | number;
};

/** A request as a storage policy writes it. */
export interface CapacityRequestInput extends Partial<CapacityRequest> {
  partition: string;
  host_target: string;
  cpus: number;
  memory_mib: number;
}

export interface CapacityOptions {
  /** The time against which the snapshot's age is judged: RFC 3339, or Unix milliseconds. */
  generatedAt: string | number;
  /** 300 if left out. */
  maxAgeSeconds?: number;
}

const readOptions = read.object({
  generatedAt: (value) => {
    const written = typeof value === "number" ? (new Date(value).toJSON() ?? value) : value;
    return Date.parse(read.time(written));
  },
  maxAgeSeconds: read.withDefault(read.fraction, DEFAULT_MAX_AGE_SECONDS),
});

/**
 * What a snapshot says about a request. It throws for a snapshot that is stale or lies in the
 * future. The report's digest is of the bytes or text as given, or else of the object as JSON.
 */
export function capacityReport(
  snapshot: Uint8Array | string | SnapshotInput,
  request: CapacityRequestInput,
  options: CapacityOptions,
): CapacityReport {
  const asked = read.field("request", parseCapacityRequest, request);
  const { generatedAt, maxAgeSeconds } = read.field("options", readOptions, options);
  const given = typeof snapshot === "string" ? utf8ToBytes(snapshot) : snapshot;
  const isWritten = given instanceof Uint8Array;
  const parsed = read.field("snapshot", parseSnapshot, isWritten ? documentIn(given) : given);
  const bytes = isWritten ? given : utf8ToBytes(JSON.stringify(given));
  return freshReport(parsed, asked, {
    evaluatedAtMs: generatedAt,
    maxAgeSeconds,
    sha256: bytesToHex(sha256(bytes)),
  });
}

function documentIn(bytes: Uint8Array): unknown {
  const { fileBytes } = CAPACITY_LIMITS;
  if (bytes.length <= fileBytes) return parseBoundedJson(new TextDecoder().decode(bytes));
  throw new InputError(`snapshot: is over the limit of ${formatBytes(fileBytes)}`);
}
