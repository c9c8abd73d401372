/** Starts the Slurm cluster and the PostgreSQL server that the system tests share. */
import type { TestProject } from "vitest/node";
import { needPostgres, Postgres } from "./postgres.js";
import { needAccounting, needSlurm, SlurmCluster } from "./slurm.js";

export default async function startServices(project: TestProject) {
  const slurm = needSlurm() ? await SlurmCluster.open({ accounting: needAccounting() }) : null;
  let postgres: Postgres | null;
  try {
    postgres = needPostgres() ? await Postgres.create() : null;
  } catch (error) {
    await slurm?.close();
    throw error;
  }
  project.provide("slurmRoot", slurm?.root);
  project.provide("postgresUrl", postgres?.url("postgres"));
  return () => Promise.all([slurm?.close(), postgres?.remove()]);
}
