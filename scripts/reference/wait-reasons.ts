// Writes the table of wait reasons into docs/scheduling.md, and leaves the rest of that page alone.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { format, resolveConfig } from "prettier";
import { WAIT_REASONS } from "../../src/server/operations/wait-reasons.js";

export const SCHEDULING_PATH = resolve(import.meta.dirname, "../../docs/scheduling.md");

const MARK = "<!-- Written by `npm run reference` from src/server/operations/wait-reasons.ts. -->";

export async function schedulingPage(): Promise<string> {
  const paragraphs = readFileSync(SCHEDULING_PATH, "utf8").split("\n\n");
  const markAt = paragraphs.indexOf(MARK);
  if (markAt < 0) throw new Error(`${SCHEDULING_PATH} needs this line above its table: ${MARK}`);
  const rows = Object.entries(WAIT_REASONS).map(([kind, cause]) => `| \`${kind}\` | ${cause} |`);
  const table = ["| `kind` | The run waits because |", "| --- | --- |", ...rows].join("\n");
  const text = paragraphs.with(markAt + 1, table).join("\n\n");
  return format(text, { ...(await resolveConfig(SCHEDULING_PATH)), parser: "markdown" });
}
