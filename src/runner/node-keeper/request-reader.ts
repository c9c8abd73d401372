/** The inverse of `encodeRequest`. */
import { LIMIT_NAMES, type Adjustments } from "../../core/surroundings.js";
import { NICENESS_OFFSET, UNLIMITED, type KeeperRequest } from "../keepers/protocol.js";
import type { Overflow } from "../launch.js";

export class RequestReader {
  private partialField = "";
  private fields = new Map<string, string[]>();
  private env: Record<string, string> = {};

  /** Takes more input, and gives what it completes. */
  *take(text: string): Generator<KeeperRequest | "quit"> {
    const fields = (this.partialField + text).split("\0");
    this.partialField = fields.pop() ?? "";
    for (const field of fields) {
      const [name, value] = splitAtEquals(field);
      if (name === "quit") yield "quit";
      else if (field === "") yield this.finish();
      else if (this.fields.has(name)) this.fields.get(name)?.push(value);
      else this.fields.set(name, [value]);
    }
  }

  private finish(): KeeperRequest {
    const { fields } = this;
    this.fields = new Map();
    const pairs = (name: string): [string, string][] => fields.get(name)?.map(splitAtEquals) ?? [];
    const optional = (name: string): string | null => fields.get(name)?.[0] ?? null;
    const optionalNumber = (name: string): number | null =>
      fields.has(name) ? Number(optional(name)) : null;
    const text = (name: string): string => {
      const value = optional(name);
      if (value === null) throw new Error(`the request has no ${name}`);
      return value;
    };

    if (fields.has("clear_env")) this.env = Object.fromEntries(pairs("env"));
    return {
      claimPath: text("claim"),
      terms: text("terms"),
      argv: fields.get("arg") ?? [],
      cwd: text("cwd"),
      env: this.env,
      attemptEnv: Object.fromEntries(pairs("attempt_env")),
      umask: Number(text("umask")),
      adjustments: adjustmentsIn(fields),
      stdinPath: optional("stdin"),
      stdoutPath: optional("stdout") ?? undefined,
      stderrPath: optional("stderr") ?? undefined,
      timeoutMs: optionalNumber("timeout_ms"),
      graceMs: Number(text("grace_ms")),
      logPrefix: text("log"),
      longLogPrefix: text("long_log"),
      segmentBytes: Number(text("segment_bytes")),
      overflow: text("overflow") as Overflow,
      oomScoreAdj: optionalNumber("oom_score_adj"),
      cgroup: fields.has("cgroup")
        ? {
            path: text("cgroup"),
            version: text("cgroup_version") === "1" ? 1 : 2,
            settings: pairs("cgroup_set"),
            weightPath: optional("weight_cgroup"),
          }
        : null,
    };
  }
}

function adjustmentsIn(fields: Map<string, string[]>): Adjustments {
  const limits: Adjustments["limits"] = {};
  for (const field of fields.get("limit") ?? []) {
    const numbers = field.split(" ").map(Number);
    const [resource, soft = null, hard = null] = numbers.map((n) => (n === UNLIMITED ? null : n));
    const name = LIMIT_NAMES[resource ?? -1];
    if (name !== undefined) limits[name] = { soft, hard };
  }
  const [priority] = fields.get("priority") ?? [];
  const niceness = priority === undefined ? null : Number(priority) - NICENESS_OFFSET;
  return { niceness, limits, cpus: fields.get("cpu")?.map(Number) ?? null };
}

function splitAtEquals(text: string): [string, string] {
  const equals = text.indexOf("=");
  return [text.slice(0, equals), text.slice(equals + 1)];
}
