/** Reads what quota commands print about inodes. */
import type { QuotaFormat } from "./domain.js";

export interface Quota {
  usedInodes: number;
  /** Null is no limit, which the tools print as 0. */
  softInodes: number | null;
  hardInodes: number | null;
  grace: "none" | "running" | "expired";
}

/** Blocks used, soft, hard and grace, then the same four for inodes. `*` marks an excess. */
const COLUMNS = /(?:^|\s)\d+\*?\s+\d+\s+\d+\s+\S+\s+(\d+)\*?\s+(\d+)\s+(\d+)[ \t]+(\S+)[ \t]*$/gm;

/** Every quota in the output. There is none if the output is not of that format. */
export function parseQuotas(format: QuotaFormat, output: string, nowMs: number): Quota[] {
  switch (format) {
    case "lustre":
      // Brackets mark a figure that lacks the servers which did not answer.
      return /\[\d+\]/.test(output) ? [] : columnQuotas(output, lustreGrace);
    case "linux":
      return columnQuotas(output, (text) => rawGrace(text, nowMs));
    case "gpfs":
      return gpfsQuotas(output);
    case "plain":
      return plainQuotas(output);
  }
}

/** The inodes that a quota still allows; null if it sets no limit. */
export function inodesLeft({ usedInodes, softInodes, hardInodes, grace }: Quota): number | null {
  if (grace === "expired" && softInodes !== null && usedInodes >= softInodes) return 0;
  const limit = grace === "running" ? hardInodes : (softInodes ?? hardInodes);
  return limit === null ? null : Math.max(0, Math.min(limit, hardInodes ?? limit) - usedInodes);
}

function quotaOf(figures: (string | undefined)[], grace: Quota["grace"]): Quota[] {
  if (!figures.every((figure) => /^\d+$/.test(figure ?? ""))) return [];
  const [usedInodes = 0, soft, hard] = figures.map(Number);
  return [{ usedInodes, softInodes: soft || null, hardInodes: hard || null, grace }];
}

function columnQuotas(output: string, graceOf: (text: string) => Quota["grace"]): Quota[] {
  return [...output.matchAll(COLUMNS)].flatMap(([, used, soft, hard, grace = ""]) =>
    quotaOf([used, soft, hard], graceOf(grace)),
  );
}

/** `lfs quota` prints the time left, and `none` or `expired` once there is none. */
function lustreGrace(text: string): Quota["grace"] {
  if (text === "-") return "none";
  return /^\d/.test(text) ? "running" : "expired";
}

/** `quota --raw-grace` prints 0, or the second at which the period ends. */
function rawGrace(text: string, nowMs: number): Quota["grace"] {
  if (text === "0") return "none";
  return Number(text) * 1000 > nowMs ? "running" : "expired";
}

/** `mmlsquota -Y` names its columns in a header row. Inodes in doubt count toward the limit. */
function gpfsQuotas(output: string): Quota[] {
  const quotas: Quota[] = [];
  let header: string[] = [];
  for (const line of output.split("\n").filter((text) => text.startsWith("mmlsquota:"))) {
    const cells = line.split(":");
    if (cells[2] === "HEADER") {
      header = cells;
      continue;
    }
    const cell = (name: string): string | undefined => cells[header.indexOf(name)];
    const figures = ["filesUsage", "filesQuota", "filesLimit"].map(cell);
    const [quota] = quotaOf(figures, gpfsGrace(cell("filesGrace") ?? ""));
    if (quota === undefined) return [];
    const inDoubt = Math.max(0, Number(cell("filesInDoubt")) || 0);
    quotas.push({ ...quota, usedInodes: quota.usedInodes + inDoubt });
  }
  return quotas;
}

function gpfsGrace(text: string): Quota["grace"] {
  if (text === "expired") return "expired";
  return /^\d/.test(text) ? "running" : "none";
}

/** One line of a site's own script: `USED SOFT HARD`, then `grace` or `expired` if so. */
function plainQuotas(output: string): Quota[] {
  const match = /^(\d+)\s+(\d+)\s+(\d+)(?:\s+(grace|expired))?$/.exec(output.trim());
  if (match === null) return [];
  const [, used, soft, hard, word] = match;
  const grace = word === "grace" ? "running" : word === "expired" ? "expired" : "none";
  return quotaOf([used, soft, hard], grace);
}
