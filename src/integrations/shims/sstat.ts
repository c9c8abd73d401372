/** The `sstat` shim: what `sacct` has of a script that is still running. */
import { InputError } from "../../core/errors.js";
import { Call, itemsOf, type Shim } from "./call.js";
import { parseJobId } from "./find-jobs.js";
import { sacct } from "./sacct.js";

const USUAL_FORMAT = "JobID,MaxVMSize,MaxRSS,MaxRSSNode,AveRSS,MaxPages,AveCPU,NTasks";
const SWITCHES = ["helpformat", "noconvert", "noheader", "parsable", "parsable2"];

export const sstat: Shim = {
  name: "sstat",
  summary:
    "List the scripts of running batch jobs. What they used is known once they end: see sacct.",
  example: "sstat -a -j 57 -o JobID,NodeList",
  operands: "[ID...]",
  options: {
    "-j, --jobs <LIST>": "the ids, like 57 or 57.batch",
    "-a, --allsteps": "list the step batch, the only one that snug records",
    "-o, --format <LIST>": "the fields, like JobID,NodeList%20",
    "-e, --helpformat": "list the fields",
    "-n, --noheader": "print no header",
    "-p, --parsable": "end each field with a bar",
    "-P, --parsable2": "put a bar between fields",
    "--noconvert": "accepted",
    "-h, --help": "print this",
  },
  refused: "pidformat,i",
  aliases: { fields: "format" },
  answer: (call) => sacct.answer(new Call(sacct, sacctArguments(call), {})),
};

/** As in Slurm, a bare id without `--allsteps` names the first step of an `srun`. */
export function sacctArguments(call: Call): string[] {
  const ids = [...(call.list("jobs") ?? []), ...call.operands.flatMap(itemsOf)].map(parseJobId);
  if (ids.length === 0 && !call.has("helpformat")) throw new InputError("give a job, as in -j 57");
  const usualStep = call.has("allsteps") ? ".batch" : ".0";
  return [
    `--jobs=${ids.map(({ text, step }) => text + (step ? "" : usualStep)).join(",")}`,
    "--state=R",
    "--starttime=now",
    `--format=${call.list("format")?.join(",") ?? USUAL_FORMAT}`,
    ...SWITCHES.filter((name) => call.has(name)).map((name) => `--${name}`),
  ];
}
