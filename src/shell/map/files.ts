/** Puts values into a `map`'s `--stdout`, `--stderr` and `--creates`. */
import { runFilesOf } from "../../config/run-options.js";
import { InputError } from "../../core/errors.js";
import { PathClaims } from "../../core/path-claims.js";
import type { RunFiles } from "../../core/scheduler/run.js";
import type { Invocation } from "../submit/invocation.js";
import type { Row } from "./placeholders.js";
import { compileWords } from "./template.js";

export function compileFiles(
  { settings, cwd }: Invocation,
  sources: number,
): (row: Row) => RunFiles {
  const { stdout, stderr, creates } = settings;
  if ((stdout ?? stderr ?? creates) === undefined) return () => ({});
  const [stdoutOf, stderrOf] = [stdout, stderr].map((path) =>
    path === undefined ? undefined : compileWords([path], sources),
  );
  const createsOf = creates && compileWords(creates, sources);
  return (row) => {
    const [out, err] = [stdoutOf?.(row), stderrOf?.(row)];
    if ((out?.length ?? 0) > 1 || (err?.length ?? 0) > 1) {
      throw new InputError("{} stands for several values, and a stream has one file; use {1}, {2}");
    }
    const files = { stdout: out?.[0], stderr: err?.[0], creates: createsOf?.(row) };
    if (Object.values(files).flat().includes("")) throw new InputError("it makes an empty path");
    return runFilesOf(files, cwd);
  };
}

/** Gives a function that throws when a row has a path that an earlier one writes too. */
export function sharingCheck(): (files: RunFiles, row: Row) => void {
  const claims = new PathClaims();
  return ({ stdout, stderr, creates = [] }, row) => {
    const streams = [stdout, stderr].flatMap((path) =>
      path?.startsWith("/dev/") && !path.startsWith("/dev/shm/") ? [] : (path ?? []),
    );
    for (const path of [...streams, ...creates]) {
      const rival = claims.claim(path, row.number);
      if (rival === undefined) continue;
      throw new InputError(
        `${path} overlaps what value ${rival} writes, and one would undo the other; give each its own path, as with {#}`,
      );
    }
  };
}
