/** The fields that several requests share, with their limits. */
import { z } from "zod";
import type { AmountKind } from "../../core/sizing/facts.js";
import { SIZING_POLICIES } from "../../core/sizing/request.js";
import { LIMITS } from "../limits.js";

/** Ends the check of a large body, as a wrong type does. */
function fault(error: string): { error: string; abort: true } {
  return { error, abort: true };
}

export const text = z
  .string()
  .refine((value) => !value.includes("\0"), fault("must not hold a zero byte"))
  .refine((value) => !/\p{Surrogate}/u.test(value), fault("must be valid Unicode"));
export const name = text.min(1).max(LIMITS.nameLength);
export const project = text.max(LIMITS.pathLength);
export const path = project.startsWith("/", "must be an absolute path");
export const id = z.int().min(1);
export const ids = z.array(id).max(LIMITS.idsPerCall);
export const amount = z.int().min(0);

/** Figures by names such as `file:--reads`, of these kinds. */
export function amountsOf(
  kinds: AmountKind[],
  figure: z.ZodNumber,
): z.ZodRecord<z.ZodString, z.ZodNumber> {
  const key = text
    .max(2 * LIMITS.nameLength)
    .regex(new RegExp(`^(${kinds.join("|")}):`), `must begin with ${kinds.join(": or ")}:`);
  return z
    .record(key, figure)
    .refine(
      (all) => Object.keys(all).length <= LIMITS.amounts,
      `must have at most ${LIMITS.amounts} keys`,
    );
}

export const request = z.string().max(100);
export const graceMs = amount.max(LIMITS.graceMs);
export const sizing = z.enum(SIZING_POLICIES);
