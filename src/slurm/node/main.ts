/** What a batch job runs where the C keeper will not do: `node slurm-attempt.cjs HOME TOKEN`. */
import { systemCause } from "../../system/system-error.js";
import { AttemptFiles } from "../attempt-files.js";
import { runAttempt } from "./run-attempt.js";

const [home = "", token = ""] = process.argv.slice(2);
process.umask(0o077);
runAttempt(new AttemptFiles(home, token)).then(
  (status) => process.exit(status),
  (error: unknown) => {
    console.error(`snug: ${systemCause(error)}`);
    process.exit(1);
  },
);
