/** What snug adds to the memory of a Slurm job, beside the same command under bare `sbatch`. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "./result.js";
import { onCluster } from "./slurm.js";
import { times, type Bench } from "./support.js";

const TARGET_MB = 10;

/** The command itself notes the resident sizes of all processes, once snug has sampled it for a while. */
const SCRIPT = 'sleep 2; echo $$ > "$0.pid"; ps -eo pid=,ppid=,rss=,comm= > "$0.ps"';

export function measure(): Promise<Result[]> {
  return onCluster(jobMemory);
}

async function jobMemory(bench: Bench): Promise<Result[]> {
  bench.run("sbatch", ["--wait", "--output=/dev/null"], {
    input: `#!/bin/sh\nexec sh -c '${SCRIPT}' bare\n`,
  });
  const run = ["run", "--executor=slurm", "--job=memory", "--", "sh", "-c", SCRIPT, "snug"];
  bench.snug(run);
  const [bareMb, snugMb] = [heldMb(bench, "bare"), heldMb(bench, "snug")];
  const { learnedMb, askedMb } = await nextRequest(bench, run);
  return [
    {
      work: "Resident memory of all the processes in a Slurm job of `sh`",
      snug: `${snugMb.toFixed(1)} MB`,
      peer: `sbatch: ${bareMb.toFixed(1)} MB`,
      ratio: times(snugMb / bareMb),
      target: `at most ${TARGET_MB} MB more`,
      met: snugMb - bareMb <= TARGET_MB,
    },
    {
      work: "The memory that its next job asks Slurm for",
      snug: `${askedMb} MB`,
      peer: `what was learned: ${learnedMb} MB`,
      ratio: times(askedMb / learnedMb),
      target: `at most ${TARGET_MB} MB more`,
      met: askedMb - learnedMb <= TARGET_MB,
    },
  ];
}

/** Of all that descends from the job's `slurmstepd`, but for `ps` itself. */
function heldMb(bench: Bench, name: string): number {
  const read = (kind: string): string =>
    readFileSync(join(bench.folder, `${name}.${kind}`), "utf8");
  const processes = read("ps")
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .map(([pid, parent, kib, program]) => ({ pid, parent, kib: Number(kib), program }));
  const supervisorOf = (pid: string): string | undefined => {
    const found = processes.find((one) => one.pid === pid);
    return found?.program === "slurmstepd" ? pid : found && supervisorOf(found.parent);
  };
  const supervisor = supervisorOf(read("pid").trim());
  const members = processes.filter(
    ({ parent, program }) => program !== "ps" && supervisorOf(parent) === supervisor,
  );
  return members.reduce((sum, { kib }) => sum + kib, 0) / 1024;
}

async function nextRequest(
  bench: Bench,
  run: string[],
): Promise<{ learnedMb: number; askedMb: number }> {
  const [job] = JSON.parse(bench.snug(["jobs", "--json"]));
  bench.snug(["submit", "--sbatch-flag=--hold", ...run.slice(1)]);
  for (let tries = 0; tries < 300; tries += 1) {
    const asked = /^snug-\S+-memory (\d+)M$/m.exec(bench.run("squeue", ["-h", "-o", "%j %m"]));
    if (asked) return { learnedMb: job.learned.memory_mb, askedMb: Number(asked[1]) };
    await sleep(100);
  }
  throw new Error("Slurm did not get the job");
}
