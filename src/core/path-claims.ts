/** Finds paths that two runs would both write, so that neither can undo the other's work. */

/** Absolute paths with no `.` or `..`, each claimed for a run by its number. */
export class PathClaims {
  private readonly owners = new Map<string, number>();
  /** The folders above claimed paths, each with the first two runs that have a claim beneath it. */
  private readonly beneath = new Map<string, number[]>();

  /** Returns another run that has the same path, one within it, or one around it. */
  claim(path: string, run: number): number | undefined {
    const folders = foldersAbove(path);
    const rivals = [
      ...[path, ...folders].map((one) => this.owners.get(one)),
      ...(this.beneath.get(path) ?? []),
    ];
    this.owners.set(path, run);
    for (const folder of folders) {
      const runs = this.beneath.get(folder) ?? [];
      if (runs.length < 2 && !runs.includes(run)) this.beneath.set(folder, [...runs, run]);
    }
    return rivals.find((rival) => rival !== undefined && rival !== run);
  }
}

export function foldersAbove(path: string): string[] {
  return [...path.matchAll(/(?<=.)\//gs)].map(({ index }) => path.slice(0, index));
}
