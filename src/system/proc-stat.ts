/** The line in Linux's /proc/PID/stat. */
export interface ProcStat {
  name: string;
  /** R is running, T stopped, t stopped by a tracer, Z a zombie and X dead. */
  state: string;
  /** A numeric field, by its number in proc(5). NaN for a process that has gone. */
  field: (number: number) => number;
}

/** The last field that snug reads is the resident size. */
const LAST_FIELD = 24;

export function parseProcStat(line: string): ProcStat {
  // The name may itself hold spaces and brackets.
  const nameEnd = line.lastIndexOf(")");
  const fields = line.slice(nameEnd + 2).split(" ", LAST_FIELD - 2);
  return {
    name: line.slice(line.indexOf("(") + 1, nameEnd),
    state: fields[0] ?? "",
    field: (number) => Number(fields[number - 3]),
  };
}
