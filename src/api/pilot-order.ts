/** What a server leaves in its home for a pilot: a worker that runs as a Slurm job. */
export interface PilotOrder {
  name: string;
  server: string;
  token: string;
  pool: string;
  cpus: number;
  /** Null where Slurm does not know the nodes' memory, so that it takes what its node has free. */
  memoryMib: number | null;
  launcher: "auto" | "keeper" | "node";
  /** The submitter's `NODE_OPTIONS`, which are for its runs and not for the pilot itself. */
  nodeOptions?: string;
  /** How long after its start it must have no run left. */
  stayMs: number;
}
