/** A domain as a submission carries it. */
import type { z } from "zod";
import type { Domain } from "../core/inodes/domain.js";
import type { domainOptions } from "./schemas/submission.js";

export type DomainOptions = z.infer<typeof domainOptions>;

export function wantsScratch(options: { scratch?: boolean; scratch_inodes?: number }): boolean {
  return options.scratch ?? options.scratch_inodes !== undefined;
}

export function domainOptionsOf(domain: Domain): DomainOptions {
  const { marginInodes, writers, ledgerPath, leaseMs, ...same } = domain;
  return {
    ...same,
    margin_inodes: marginInodes,
    writers: writers && { argv: writers.argv, inodes_each: writers.inodesEach },
    ledger: ledgerPath,
    lease_ms: leaseMs,
  };
}

export function domainFrom(options: DomainOptions): Domain {
  const { margin_inodes, writers, ledger, lease_ms, ...same } = options;
  return {
    ...same,
    marginInodes: margin_inodes,
    writers: writers && { argv: writers.argv, inodesEach: writers.inodes_each },
    ledgerPath: ledger,
    leaseMs: lease_ms,
  };
}
