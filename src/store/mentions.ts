/** What it means for a run to match the text of a search. */
import { sql, type Kysely, type RawBuilder } from "kysely";
import { LAUNCHER_VARIABLE } from "../core/tool-commands.js";
import { ROWS_PER_STATEMENT } from "./chunks.js";
import type { Tables } from "./schema.js";
import type { Sought } from "./summaries.js";

/** The database's operator for a pattern that ignores case. */
export type CaselessLike = "like" | "ilike";

/** What a list puts for the text that it leaves out. In a search it stands for any text. */
const GAP = "…";

/** What a run must have to match, which a summary can rule out. */
export function soughtBy(text: string): Sought {
  const terms = [commandPartOf(text).part, text, ownPathIn(text) ?? []].flat();
  // SQLite ends a pattern at a zero byte.
  return { terms: terms.map((term) => term.replace(/\0.*/s, "")), id: idIn(text) };
}

/** The condition on a run. It serves for any number of statements, and reads the jobs' names once. */
export async function mentions(
  db: Kysely<Tables>,
  text: string,
  like: CaselessLike,
): Promise<RawBuilder<boolean>> {
  const matches = (value: RawBuilder<unknown>, part: string): RawBuilder<boolean> =>
    sql`${value} ${sql.raw(like)} ${`%${literally(part).replaceAll(GAP, "%")}%`} escape '!'`;
  const { command, part } = commandPartOf(text);
  const ways = [matches(command, part)];
  const [id, own] = [idIn(text), ownPathIn(text)];
  if (id !== null) ways.push(sql`id = ${id}`);
  if (own !== null) ways.push(matches(sql`files_json`, own));

  const named = db
    .selectFrom("jobs")
    .select("id")
    .where(matches(sql`name`, text));
  const jobs = (await named.limit(ROWS_PER_STATEMENT).execute()).map((job) => job.id);
  if (jobs.length === ROWS_PER_STATEMENT) ways.push(sql`job_id in ${named}`);
  else if (jobs.length > 0) ways.push(sql`job_id in (${sql.join(jobs)})`);
  return sql<boolean>`(${sql.join(ways, sql` or `)})`;
}

/** The text as it would stand in a stored command, and the form of that command to look in. */
function commandPartOf(text: string): { command: RawBuilder<unknown>; part: string } {
  // Arguments are stored as JSON. Each `replace` is a third of the work, so only a text that needs
  // one gets it.
  const part = asStored(text);
  const command = /[ ,]/.test(part) ? sql`replace(argv_json, '","', ' ')` : sql`argv_json`;
  // A list and JSON quote differently, and agree once both have lost their quoting.
  const unquoted = part.replace(/['\\]/g, "");
  return unquoted !== part && unquoted.trim() !== ""
    ? { command: sql`replace(replace(${command}, ${"'"}, ''), ${"\\"}, '')`, part: unquoted }
    : { command, part: JSON.stringify(part).slice(1, -1) };
}

function idIn(text: string): number | null {
  return /^\d{1,15}$/.test(text) ? Number(text) : null;
}

/** The end of the stored path that a list shows as `(cd PATH && …)` or `… <PATH`: see `commandOf`. */
function ownPathIn(text: string): string | null {
  const [, cwd, stdin] = /^\(cd (.+?) && | <('[^']+'|[^\s']+)$/.exec(text) ?? [];
  const path = (cwd ?? stdin)?.replace(/^'(.*)'$/, "$1").replace(/^(?!\/)/, "/");
  return path === undefined ? null : JSON.stringify(asStored(path)).slice(1);
}

/** Leaves gaps where a list shows other than what is stored: see `safeText` and `typedCommand`. */
function asStored(text: string): string {
  return text
    .replace(/\\x[\da-f]{2}|\\u[\da-f]{4}/g, GAP)
    .replace(/^\(batch script (.*?)(?:, task (\d+))?(?:\)|$)/, (_, name: string, task?: string) =>
      [LAUNCHER_VARIABLE, ` ${name}`, task === undefined ? "" : ` ${task}@`, ""].join(GAP),
    );
}

export function literally(text: string): string {
  return text.replace(/[!%_]/g, "!$&");
}
