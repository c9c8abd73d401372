import { createHash } from "node:crypto";

export function sha256(bytes: Uint8Array | string): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/** Stands for a command once its run is pruned. Its 64 bits tell millions of them apart. */
export function commandDigest(argv: string[]): string {
  return sha256(argv.join("\0")).slice(0, 16);
}
