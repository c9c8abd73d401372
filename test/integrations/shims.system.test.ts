import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurm } from "../support/slurm.js";
import { toolHome } from "./support.js";

/** Ids, partitions and nodes differ, so each is left out or masked. Slurm's accounting may have a job's state before its request. */
const SESSION = String.raw`
submit() { sbatch --parsable -J "$NAME" --mem 100 -t 5 "$@" 2>/dev/null; }
try() { echo "> $1"; eval "$1" 2>&1 | sed -E "s/(^|job )($held|$array|$ok)(\b|_)/\1ID\3/"; echo "status ${"$"}{PIPESTATUS[0]}"; }
states() { sacct -XnP -j "$1" -o reqmem,state | sed -n 's/^100M|//p' | cut -d' ' -f1 | xargs; }
await() { until [ "$(states "$1")" = "$2" ]; do sleep 0.3; done; }
ok=$(submit -c 2 --comment 'a b' --wrap true)
bad=$(submit --wrap 'exit 3')
killed=$(submit --wrap 'kill -9 $$')
held=$(submit -H -t 1:30:00 --wrap true)
stuck=$(submit -d afterok:$bad --wrap true)
later=$(submit -d afterany:$held --wrap true)
array=$(submit -H -a 1-3 --wrap true)
trap 'scancel -n "$NAME"' EXIT
await $ok,$bad,$killed 'COMPLETED FAILED FAILED'
until [ "$(squeue -hj $stuck -o %r)" = DependencyNeverSatisfied ]; do sleep 0.3; done

try 'squeue -j $ok'
try 'squeue --job $ok,$bad -t cd,Failed,se -S i -o "%.5t|%4T|%k|%l|%m|%C|%D|%u"'
try 'squeue --noh -j $held,$stuck --sort=i -O "state:.9,reason:|,timeleft:8,starttime"'
try 'squeue -hrj $array -o "%i %K %R"'
try 'squeue -hj $held -u nobody'
try 'squeue -hj $stuck,$later -S i -o %E | tr -d 0-9'
try 'squeue -j 99999999'
try 'sacct -j $ok,$bad,$killed -o state%-12,exit,alloccpus%3,reqmem,comment,timelimit,nnodes'
try 'sacct --name "$NAME" -XP -s f,CD -S now-1hour -E now -o state,timelimitraw,reqmem --units=G'
try 'sacct -npj $ok.batch -o jobid,jobname'
try 'sacct -j $ok.0'
try 'scontrol show job $held | grep -oE "(JobState|Reason|RunTime|TimeLimit|NumCPUs|MinMemoryNode|StdIn)=\S*"'
try 'scontrol show job 99999999'
try 'scontrol show hostnames "cn[08-10,3],login"'
try 'scontrol requeue $held'
try 'scontrol release $held'
await $held COMPLETED
try 'scancel $ok "$array""_[1-2]"'
try 'squeue -hrj $array -o %i'
try 'scancel $stuck'
await $stuck CANCELLED
try 'sacct -nPj $stuck -o state,exitcode,nodelist,elapsed'
try 'sinfo | head -1; sinfo -s | head -1'
`;

describe.skipIf(!needSlurm())("the shims", () => {
  test("answer as Slurm's own commands do", async () => {
    const real = new Home();
    real.env.SLURM_CONF = sharedCluster().env.SLURM_CONF;
    const shimmed = await toolHome();
    await shimmed.ok(["shims", "shims"]);
    shimmed.env.PATH = `${shimmed.path("shims")}:${shimmed.env.PATH}`;
    const text = `NAME=${randomUUID()}\n${SESSION}`;
    const [expected, answered] = await Promise.all([real.shell(text), shimmed.shell(text)]);
    expect(expected.stdout).toContain("ID_3 3 (JobHeldUser)");
    expect(answered.stdout).toBe(expected.stdout);
  });
});
