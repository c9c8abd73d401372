/** The files to which a batch script sends its output, in place of its log. */
import { statSync } from "node:fs";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { jobFileName } from "../core/batch-files.js";
import { readBatchJob } from "../core/tool-commands.js";
import { loginName } from "../system/login-name.js";
import { orNull } from "../system/system-error.js";
import type { OutputFile } from "./kept-output.js";
import type { Launch } from "./launch.js";

/** Notes how they are before the attempt begins, so that no earlier output is taken for its own. */
export function jobFilesOf({ argv, id, cwd, oomPatterns }: Launch): OutputFile[] | undefined {
  const label = oomPatterns.length === 0 ? undefined : readBatchJob(argv)?.label;
  if (label === undefined) return undefined;
  const place = { run: id.run, user: loginName() ?? "", host: hostname() };
  const names = [jobFileName(label, "output", place), jobFileName(label, "error", place)];
  return [...new Set(names)].map((name) => {
    const path = resolve(cwd, name);
    const before = orNull(() => statSync(path));
    if (label.openMode === "append") return { path, fromByte: before?.size };
    return { path, staleAtMs: before?.mtimeMs };
  });
}
