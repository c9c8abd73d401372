/** Names the job that a batch script learns as. */
import { jobNameOf, templateName } from "../../config/job-name.js";
import { workName } from "../../core/generated-names.js";
import { nextflowTaskOf } from "./nextflow.js";
import type { Options } from "./request.js";
import type { Script } from "./script.js";

/** PSI/J's scripts all begin alike. The work follows its launcher, a UUID, six files and perhaps a count. */
const PSIJ_WORK =
  /^\/bin\/bash \S+_launch\.sh [\da-f-]{36}(?: (?:'[^'\n]*'|[^\s'])+){6}(?: \d+)? (.+)/m;

/** A script that has no name, or only one that a tool made up, is named for its commands. */
export function batchJobName(script: Script, options: Options): string {
  const given = options.last("job-name")?.value;
  const name =
    nextflowTaskOf(script.text)?.process ??
    (given ? workName(given, options.last("comment")?.value ?? "") : null) ??
    (script.isFile ? workName(script.name, "") : null);
  if (name !== null) return templateName(name);
  return jobNameOf(PSIJ_WORK.exec(script.text)?.[1] ?? script.text);
}
