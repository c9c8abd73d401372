/** The names of a batch job's files, with fields such as `%j`. */
import type { JobLabel } from "./tool-commands.js";

/** What Slurm puts for `%a` in a job that is no array. */
export const NO_INDEX = 4294967294;
const WIDEST = 10;

/** A field that is a number is padded to `width`, as in `%4a`. `text` is the part as it was typed. */
export interface NamePart {
  text: string;
  field?: string;
  width: number;
}

export function defaultOutput(isArray: boolean): string {
  return isArray ? "slurm-%A_%a.out" : "slurm-%j.out";
}

/** A backslash anywhere in the name turns its fields off. */
export function partsOf(pattern: string): NamePart[] {
  if (/^none$/i.test(pattern)) return [{ text: "/dev/null", width: 0 }];
  if (pattern.includes("\\")) return [{ text: pattern.replaceAll("\\", ""), width: 0 }];
  return [...pattern.matchAll(/%(\d*)(\D)|[^%]+|%/gu)].map(([text, digits = "", field]) =>
    field === "%"
      ? { text: "%", width: 0 }
      : { text, field, width: Math.min(Number(digits), WIDEST) },
  );
}

export function fileNameOf(pattern: string, fields: Record<string, string | number>): string {
  const filled = partsOf(pattern).map(({ text, field = "", width }) => {
    const value = fields[field] ?? text;
    return typeof value === "number" ? String(value).padStart(width, "0") : value;
  });
  return filled.join("");
}

/** The name of a job's file, as its launcher works it out. It may be relative to the job's folder. */
export function jobFileName(
  label: JobLabel,
  stream: "input" | "output" | "error",
  { run, user, host }: { run: number; user: string; host: string },
): string {
  const { name, task } = label;
  const { input = "/dev/null", output = defaultOutput(task !== null), error = output } = label;
  return fileNameOf({ input, output, error }[stream], {
    ...{ j: run, J: run, A: run - (task?.position ?? 0), a: task?.index ?? NO_INDEX, n: 0, t: 0 },
    ...{ x: name, u: user, N: host.replace(/\..*/, ""), s: "batch" },
  });
}
