import { resolve } from "node:path";
import { SNUG } from "../support.js";

/** A build of snug, and the flags for its runs. */
export interface Build {
  program: string;
  flags: string[];
}

const other = process.env.SNUG_BENCH_PEER;

export const OWN: Build = { program: SNUG, flags: [] };

/** snug without pauses: this build under `--no-pause`, or the `snug.cjs` that SNUG_BENCH_PEER names. */
export const PEER: Build & { name: string } = other
  ? { name: "the other build", program: resolve(other), flags: [] }
  : { name: "--no-pause", program: SNUG, flags: ["--no-pause"] };
