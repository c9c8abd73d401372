import type { LabelsView } from "../../api/views.js";

/** Labels as they would be typed, leaving out the given keys. */
export function labelsText(labels: LabelsView, without: string[] = []): string {
  const shown = Object.entries(labels).filter(([key]) => !without.includes(key));
  return shown.flatMap(([key, values]) => values.map((value) => `${key}=${value}`)).join(" ");
}
