/** The parts of a phase's receipt that are read back. `snug plan exec` writes these and more. */
import { z } from "zod";

const text = z.string();
const figure = z.number().nullable();

export const receiptView = z.object({
  plan: text,
  plan_sha256: text,
  phase_id: text,
  placement: text.nullable(),
  run: figure,
  attempt: figure,
  host: text,
  roots: z.array(
    z.object({ role: text, path: text, filesystem: text, backing: text, evidence: text }),
  ),
  admissions: z.array(
    z.object({
      domain: text,
      available_inodes: figure,
      footprint_inodes: figure,
      margin_inodes: figure,
      left_inodes: figure,
    }),
  ),
  steps: z.array(
    z.object({ id: text, exit_code: z.number(), duration_ms: z.number(), peak_inodes: figure }),
  ),
});
