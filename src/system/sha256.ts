import { createHash } from "node:crypto";

export function sha256(bytes: Uint8Array | string): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/**
 * Stands for a command once its run is pruned. Its 64 bits tell millions of them apart. A folder or an
 * input of the run's own makes it another command.
 */
export function commandDigest(argv: string[], own: { cwd?: string; stdin?: string } = {}): string {
  const paths = (own.cwd ?? own.stdin) === undefined ? [] : ["", own.cwd, own.stdin];
  return sha256([...paths, ...argv].join("\0")).slice(0, 16);
}
