/** The notices of a submission and of its attempts, each of which is said once. */
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { RunView } from "../../api/views.js";
import { errorCode } from "../../system/system-error.js";

const said = new Set<string>();
let sharing: { folder: string; owner: number } | null = null;

/** The notices that have not been said yet. They count as said from now on. */
export function unsaid(notices: string[] = []): string[] {
  return notices.filter((notice) => {
    if (said.has(notice)) return false;
    said.add(notice);
    return sharing === null || isFirstOf(sharing, notice);
  });
}

export function unsaidOf(run: RunView, select = unsaid): string[] {
  return select(run.attempts.flatMap((attempt) => attempt.notices));
}

/** The processes of one `owner`, such as the lines of a make, say each notice once between them. */
export function shareNotices(folder: string, owner: number): void {
  sharing = { folder, owner };
}

function isFirstOf({ folder, owner }: NonNullable<typeof sharing>, notice: string): boolean {
  const checksum = [...notice].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) >>> 0, 0);
  const prefix = `said.${owner}.`;
  try {
    writeFileSync(join(folder, prefix + checksum), "", { flag: "wx" });
    for (const name of readdirSync(folder)) {
      const isStale = name.startsWith("said.") && !existsSync(`/proc/${name.split(".")[1]}`);
      if (isStale) rmSync(join(folder, name), { force: true });
    }
    return true;
  } catch (error) {
    return errorCode(error) !== "EEXIST";
  }
}
