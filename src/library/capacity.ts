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

/** As it is written: all but the `Needed` keys may be left out or null. */
type Written<Whole, Needed extends keyof Whole> = {
  [Key in Needed]: Readonly<Whole[Key]>;
} & { [Key in Exclude<keyof Whole, Needed>]?: Readonly<Whole[Key]> | null };

export interface SnapshotInput extends Written<
  Omit<Snapshot, "schema_version" | "nodes" | "pending_jobs">,
  "observed_at"
> {
  schema_version: number;
  nodes: readonly Written<SnapshotNode, "name" | "target" | "partitions">[];
  pending_jobs?:
    | readonly (Written<Omit<PendingJob, "id">, "state" | "partitions"> & { id: string | number })[]
    | null;
}

/** A request as a storage policy writes it. */
export type CapacityRequestInput = Written<
  CapacityRequest,
  "partition" | "host_target" | "cpus" | "memory_mib"
>;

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
  snapshot: Uint8Array | ArrayBuffer | string | SnapshotInput,
  request: CapacityRequestInput,
  options: CapacityOptions,
): CapacityReport {
  const asked = read.field("request", parseCapacityRequest, request);
  const { generatedAt, maxAgeSeconds } = read.field("options", readOptions, options);
  const given = typeof snapshot === "string" ? utf8ToBytes(snapshot) : snapshot;
  const isWritten = given instanceof Uint8Array || given instanceof ArrayBuffer;
  const parsed = read.field("snapshot", parseSnapshot, isWritten ? documentIn(given) : given);
  const bytes = isWritten ? new Uint8Array(given) : utf8ToBytes(JSON.stringify(given));
  return freshReport(parsed, asked, {
    evaluatedAtMs: generatedAt,
    maxAgeSeconds,
    sha256: bytesToHex(sha256(bytes)),
  });
}

function documentIn(bytes: Uint8Array | ArrayBuffer): unknown {
  const { fileBytes } = CAPACITY_LIMITS;
  if (bytes.byteLength <= fileBytes) return parseBoundedJson(new TextDecoder().decode(bytes));
  throw new InputError(`snapshot: is over the limit of ${formatBytes(fileBytes)}`);
}
