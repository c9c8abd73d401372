/** Plans that were run on this server, and their receipts. */
import type { z } from "zod";
import type * as schemas from "./schemas/plans.js";

export type PhaseView = z.infer<typeof schemas.phase>;
export type InodeBudgetView = z.infer<typeof schemas.budget>;
export type PlanView = z.infer<typeof schemas.plan>;
/** What `snug plan exec` verified before a phase's first step, and how its steps went. */
export type ReceiptView = z.infer<typeof schemas.receiptView>;
