/** Checks the paths that each run of a `map` has to itself. */
import { KeptInputs } from "../../config/kept-inputs.js";
import { InputError } from "../../core/errors.js";
import { PathClaims } from "../../core/path-claims.js";
import type { RunFiles } from "../../core/scheduler/run.js";
import { isStreamInput } from "../submit/stdin.js";
import { checkFolder } from "../submit/submission.js";
import type { Commands } from "./command.js";
import type { Row } from "./placeholders.js";

/** Gives a function that throws when a row's folder or input is unfit, or its paths clash with those so far. */
export function pathCheck({ invocation, inputsOf }: Commands): (files: RunFiles, row: Row) => void {
  const claims = new PathClaims();
  const inputs = new KeptInputs();
  return ({ cwd, stdin, stdout, stderr, creates = [] }, row) => {
    if (cwd !== undefined) checkFolder(invocation, cwd);
    if (stdin !== undefined && isStreamInput(invocation, stdin)) {
      throw new InputError(
        `--stdin ${stdin}: is a stream, which a rerun could not read; give a file`,
      );
    }
    const reads = { stdin: stdin ?? invocation.settings.stdin, input: inputsOf(row) };
    inputs.check({ ...reads, stdout, stderr }, invocation.cwd);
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
