/** The services of `services.ts`. A test that stops, fills or reconfigures one must start its own. */
import { inject } from "vitest";
import { createDatabase } from "./postgres.js";
import { SlurmCluster } from "./slurm.js";

/**
 * Other tests' jobs are in its queue and its accounts too. It enforces no account's limits. A test
 * that reads `sacct` must skip without `needAccounting()`.
 */
export function sharedCluster() {
  return new SlurmCluster(inject("slurmRoot"));
}

/** The URL of a new, empty database. */
export function newDatabase(options = "") {
  return createDatabase(inject("postgresUrl"), options);
}
