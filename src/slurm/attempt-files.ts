/**
 * The files through which a server and a job on a node talk, since the node may have no route back.
 * All are in one folder, so that one listing tells the news of every attempt.
 */
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AttemptReport } from "../core/scheduler/attempt.js";
import type { Launch } from "../runner/launch.js";
import { replaceJson, replaceText, textOrEmpty } from "../system/files.js";
import { errorCode, orNull } from "../system/system-error.js";
import type { Figures } from "./figures.js";

interface Contents {
  /** From the server, before it calls `sbatch`. A job that finds none runs nothing. */
  launch: {
    launch: Launch;
    launcher: "auto" | "keeper" | "node";
    logMaxBytes: number;
    sumsResident?: boolean;
  };
  /** Whoever creates it owns the attempt. The server does so to keep any job from starting it. */
  claim: { job: { id: string; node: string } | null; startedAt: number };
  stop: { graceMs: number };
  /** From a job that the keeper followed. The server makes the report from them. */
  figures: Figures;
  /** From a job that Node followed. `disturbed` says that Slurm may have ended it, so that Slurm's word must be heard first. */
  report: { report: AttemptReport; disturbed: boolean };
}

export type NodeOrder = Contents["launch"];
export type NodeClaim = Contents["claim"];
export type NodeReport = Contents["report"];

/**
 * `order` is the launch as the keeper reads it, `out` is what Slurm itself says, and `work` is the
 * folder of the worker on the node.
 */
type Kind = keyof Contents | "order" | "out" | "work";

/** What tells a job to run goes first, so that one which claims after that finds nothing. */
export const ORDER_KINDS: Kind[] = ["order", "launch"];
const REMOVAL_ORDER: Kind[] = [...ORDER_KINDS, "figures", "report", "stop", "out", "work", "claim"];

export function slurmFolder(home: string): string {
  return join(home, "slurm");
}

export class AttemptFiles {
  constructor(
    readonly home: string,
    readonly token: string,
  ) {}

  name(kind: Kind): string {
    return `${this.token}.${kind}`;
  }

  path(kind: Kind): string {
    return join(slurmFolder(this.home), this.name(kind));
  }

  /** Null if it is absent, or cannot be read yet. */
  read<Name extends keyof Contents>(kind: Name): Contents[Name] | null {
    return orNull(() => JSON.parse(readFileSync(this.path(kind), "utf8")) as Contents[Name]);
  }

  write<Name extends keyof Contents>(kind: Name, content: Contents[Name]): void {
    replaceJson(this.path(kind), content, { durable: true });
  }

  writeOrder(text: string): void {
    replaceText(this.path("order"), text, { durable: true });
  }

  /** False if another has claimed it. Any other failure throws. */
  claim(claim: NodeClaim): boolean {
    try {
      const options = { flag: "wx", mode: 0o600, flush: true };
      writeFileSync(this.path("claim"), JSON.stringify(claim), options);
      return true;
    } catch (error) {
      if (errorCode(error) === "EEXIST") return false;
      throw error;
    }
  }

  /** Null if it is not there. */
  changedAtMs(kind: Kind): number | null {
    return orNull(() => statSync(this.path(kind)).mtimeMs);
  }

  slurmOutput(): string {
    return textOrEmpty(this.path("out"));
  }

  remove(): void {
    for (const kind of REMOVAL_ORDER) {
      orNull(() => rmSync(this.path(kind), { recursive: true, force: true }));
    }
  }
}
