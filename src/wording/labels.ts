import type { LabelsView } from "../api/views.js";
import { labelTexts } from "../core/queues/labels.js";

/**
 * Labels as they would be typed, less the key `without`. A key with several values is repeated,
 * because `a|b` would mean either.
 */
export function labelList(labels: LabelsView, without?: string): string[] {
  return labelTexts(Object.entries(labels).filter(([key]) => key !== without));
}

export function labelsText(labels: LabelsView, without?: string): string {
  return labelList(labels, without).join(" ");
}
