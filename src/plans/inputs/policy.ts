/** A storage policy, and the snapshot that it names. */
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { blaming, excerpt } from "../../config/blame.js";
import { isLiteralFeature, type CapacityRequest } from "../../core/capacity/index.js";
import { InputError } from "../../core/errors.js";
import { parseCapacityRequest } from "../../input/snapshot.js";
import { parseTime } from "../../input/time.js";
import { digest, OBSERVED_BUDGET, REQUEST } from "../format/plan-file.js";
import { documentOf, readInput, type InputFile } from "./input-file.js";

const name = z.string().min(1).max(512);

const PROFILE = z.strictObject({
  compile_target: name,
  shared_route: name,
  node_local_route: name,
  shared: REQUEST,
  node_local: REQUEST,
});

const POLICY = z.strictObject({
  schema_version: z.literal(1),
  capacity_snapshot: z.string().min(1),
  capacity_sha256: digest,
  max_age_seconds: z.int().min(0),
  node_local_feature: z.string().refine(isLiteralFeature, "give one literal feature name"),
  shared_budget: OBSERVED_BUDGET,
  profiles: z.strictObject({
    cpu_prerequisites: PROFILE.nullish(),
    prelude: PROFILE.nullish(),
    shards: PROFILE.nullish(),
  }),
});

export type Profile = z.infer<typeof PROFILE>;

export interface Policy {
  file: InputFile;
  fields: z.infer<typeof POLICY>;
  snapshot: InputFile;
  evaluatedAtMs: number;
}

export function timestampMs(text: string): number {
  const timeMs = parseTime(text);
  if (timeMs !== null) return timeMs;
  throw new InputError(`"${excerpt(text)}" is no time; give one such as 2026-01-01T12:00:00Z`);
}

export function readPolicy(path: string, marginInodes: number, evaluatedAtMs: number): Policy {
  const file = readInput(path);
  const fields = documentOf(file, POLICY);
  return blaming(path, () => {
    blaming("shared_budget", () => checkBudget(fields, marginInodes, evaluatedAtMs));
    for (const [kind, profile] of Object.entries(fields.profiles)) {
      if (profile)
        blaming(`profiles.${kind}`, () => checkProfile(profile, fields.node_local_feature));
    }
    const snapshot = readInput(resolve(dirname(path), fields.capacity_snapshot));
    if (snapshot.sha256 !== fields.capacity_sha256) {
      throw new InputError(
        `capacity_sha256 is not the digest of ${snapshot.path}, which is ${snapshot.sha256}`,
      );
    }
    return { file, fields, snapshot, evaluatedAtMs };
  });
}

export function requestOf(profile: Profile, route: "shared" | "node_local"): CapacityRequest {
  return blaming(route, () => parseCapacityRequest(profile[route]));
}

function checkBudget(fields: Policy["fields"], marginInodes: number, evaluatedAtMs: number): void {
  const { observed_at, margin_inodes } = fields.shared_budget;
  if (margin_inodes !== marginInodes) {
    throw new InputError(
      `margin_inodes is ${margin_inodes}, but --inode-margin is ${marginInodes}; make them equal`,
    );
  }
  const ageSeconds =
    (evaluatedAtMs - blaming("observed_at", () => timestampMs(observed_at))) / 1000;
  if (ageSeconds < 0) throw new InputError(`${observed_at} is in the future; check the clocks`);
  if (ageSeconds > fields.max_age_seconds) {
    throw new InputError(
      `is stale: ${Math.ceil(ageSeconds)} s old, where max_age_seconds is ` +
        `${fields.max_age_seconds}; observe it again`,
    );
  }
}

function checkProfile(profile: Profile, feature: string): void {
  requestOf(profile, "shared");
  if (!requestOf(profile, "node_local").features.includes(feature)) {
    throw new InputError(`node_local: does not ask for the feature ${feature}; add it to features`);
  }
}
