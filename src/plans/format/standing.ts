/** How far a phase has come, as it tells those who look on. A resumption goes by the steps' keys. */
import { join } from "node:path";
import { z } from "zod";
import { PROGRESS_FOLDER } from "./folder.js";

export const STANDING = z.object({
  /** The count holds only under this plan and this `--command`. */
  plan_sha256: z.string(),
  command: z.string().nullable(),
  finished_steps: z.int().min(0),
  /** The first step that is not finished. */
  step: z.string().nullable(),
});

export type Standing = z.infer<typeof STANDING>;

export function progressPath(
  planFolder: string,
  phase: string,
  kind: "lock" | "done" | "standing",
): string {
  return join(planFolder, PROGRESS_FOLDER, `${phase}.${kind}`);
}
