/** Batch scripts, with what Slurm makes of each, and what a mode of snug makes of it instead. */

export const MODES = ["local", "slurm", "direct"] as const;
export type Mode = (typeof MODES)[number];

/** `status` is 0 unless given. The other keys are files, where `out` is `slurm-ID.out`. */
export type Outcome = Record<string, string | number | RegExp>;

export interface Case {
  /** It runs under bash unless it has a first line of its own. */
  script?: string;
  /** Shell text in which `submit` is the mode's sbatch, and `$1` the script. */
  call?: string;
  /** Lines of parallel tasks come in any order. */
  sorts?: boolean;
  gives: Outcome;
  /** Each of these must be a row of the table in docs/sbatch.md. */
  instead?: Partial<Record<Mode, Outcome>>;
}

/** How sbatch refuses a job, and how snug refuses what it cannot read or do. */
const FAILS = { status: 1 };
const REFUSED = { status: 2 };
const text = String.raw;
const show = (names: string) => `echo ${names.replace(/\w+/g, (name) => `"\${${name}-unset}"`)}`;

const MODULE = text`mkdir mods; printf '#%%Module\nsetenv TOOL 1.2\n' >mods/tool`;

const ALIKE: Record<string, Case> = {
  arguments: {
    script: text`printf '[%s]' "$@"`,
    call: `submit -W "$1" 'a b' '' --mem=1 '$HOME' "it's" A=1`,
    gives: { out: "[a b][][--mem=1][$HOME][it's][A=1]" },
  },
  "exit-code": {
    script: "echo out; echo err >&2; exit 7",
    gives: { status: 7, out: "out\nerr\n" },
  },
  "death-by-signal": { script: "echo last; kill -USR1 $$", gives: { status: 1, out: "last\n" } },
  wrap: {
    call: `submit -W --wrap 'echo "$SLURM_JOB_NAME" $((6 * 7))'`,
    gives: { out: "wrap 42\n" },
  },
  "piped-script": {
    script: "echo piped; cat",
    call: 'submit -W --parsable <"$1"',
    gives: { out: "piped\n" },
  },
  files: {
    script: text`#SBATCH -J named -o %x-job-%6j.out -e err%%.%n -i in --open-mode=append
      cat; echo oops >&2`,
    call: 'echo input >in; echo before >err%.0; submit -W "$1"; rm in',
    gives: { "named-job-ID.out": "input\n", "err%.0": "before\noops\n" },
  },
  chdir: {
    script: "#SBATCH -D sub\npwd; echo $SLURM_SUBMIT_DIR",
    call: 'mkdir sub; submit -W "$1"',
    gives: { "sub/slurm-ID.out": "DIR/sub\nDIR\n" },
  },
  "umask-and-limits": {
    script: "umask; ulimit -Sn",
    call: 'umask 027; ulimit -Sn 777; submit -W "$1"',
    gives: { out: "0027\n777\n" },
  },
  array: {
    script: `#SBATCH -a 1-5:4%1
      ${show("SLURM_ARRAY_TASK_ID SLURM_ARRAY_TASK_COUNT SLURM_ARRAY_TASK_MAX SLURM_ARRAY_TASK_STEP")}
      exit $((SLURM_ARRAY_TASK_ID / 2))`,
    gives: { status: 2, "slurm-ID_1.out": "1 2 5 4\n", "slurm-ID_5.out": "5 2 5 4\n" },
  },
  dependencies: {
    script: "echo $1 >>order; exit $2",
    call: `a=$(submit --parsable -o none "$1" first 0)
      b=$(submit --parsable -o none -d afterok:$a "$1" second 3)
      c=$(submit --parsable -o none -d afternotok:$b "$1" third 4)
      submit -W -o none -d afterany:$c "$1" fourth 0`,
    gives: { order: "first\nsecond\nthird\nfourth\n" },
  },
  module: {
    script: "set -e; module load tool; echo $TOOL; srun bash -c 'module unload tool; echo [$TOOL]'",
    call: `${MODULE}; . /etc/profile.d/modules.sh; module use mods; submit -W "$1"; rm -r mods`,
    gives: { out: "1.2\n[]\n" },
  },
  "odd-variables": {
    script: "#!/usr/bin/perl\nprint map { qq([$ENV{$_}]) } qw(a.b 1-x IFS OPTIND PPID PS1 SHLVL)",
    call: text`env a.b=$'it\'s\n$x' 1-x= IFS=: OPTIND=4 PPID=9 PS1=p SHLVL=7 $SUBMIT -W "$1"`,
    gives: { out: "[it's\n$x][][:][4][9][p][7]" },
  },
  "export-list": {
    script: `#SBATCH --export=A,C=3\n${show("A B C SLURM_EXPORT_ENV")}`,
    call: 'A=1 B=2 submit -W "$1"',
    gives: { out: "1 unset 3 A,C=3\n" },
  },
  "export-all-and-more": {
    script: show("A B"),
    call: 'A=1 B=2 submit -W --export=ALL,B=5 "$1"',
    gives: { out: "1 5\n" },
  },
  "export-none": {
    script: `#SBATCH --export=NONE\n${show("A")}; type -t module`,
    call: 'A=1 submit -W "$1"',
    gives: { out: "unset\nfunction\n" },
  },
  "login-shell": {
    script: "#!/bin/bash -l\n#SBATCH -n 2\nsrun echo task",
    gives: { out: "task\ntask\n" },
  },
  "python-spawn": {
    script: [
      "#!/usr/bin/env python3",
      "import multiprocessing",
      "def square(n): return n * n",
      "if __name__ == '__main__':",
      "    with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.map(square, [2, 3]))",
    ].join("\n"),
    gives: { out: "[4, 9]\n" },
  },
  "reads-itself": {
    script: `[ "$1" ] && exec echo again
      exec 9>/dev/null; basename "$(readlink -f "$0")"; head -n 1 "$0"; "$0" 1`,
    gives: { out: "slurm_script\n#!/bin/bash\nagain\n" },
  },
  "interpreter-flag": {
    script: "#!/bin/sh -e\necho a; false; echo b",
    gives: { status: 1, out: "a\n" },
  },
  variables: {
    script: `#SBATCH -N 1 --ntasks-per-node=2 -n 2 -c 2 -p main
      ${show("SLURM_NTASKS SLURM_NTASKS_PER_NODE SLURM_TASKS_PER_NODE SLURM_CPUS_PER_TASK")}
      ${show("SLURM_CPUS_ON_NODE SLURM_JOB_CPUS_PER_NODE SLURM_JOB_NUM_NODES SLURM_MEM_PER_NODE")}
      ${show("SLURM_JOB_PARTITION SLURM_PROCID ENVIRONMENT TMPDIR")}
      echo $((SLURM_TASK_PID - $$))`,
    gives: { out: "2 2 2 2\n4 4 1 500\nmain 0 BATCH /tmp\n0\n" },
  },
  mpirun: {
    script: `#SBATCH -N 1 -n 2
      mpirun --allow-run-as-root --bind-to none sh -c 'echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE'`,
    sorts: true,
    gives: { out: "0/2\n1/2\n" },
  },
  "srun-tasks": {
    script: `#SBATCH -N 1 -n 4
      srun -l sh -c 'echo $SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS $SLURM_STEP_ID'
      srun -n1 -c2 sh -c 'echo one $SLURM_NTASKS $SLURM_CPUS_PER_TASK $SLURM_STEP_ID'`,
    sorts: true,
    gives: { out: "0: 0 0 4 0\n1: 1 1 4 0\n2: 2 2 4 0\n3: 3 3 4 0\none 1 2 1\n" },
  },
  "srun-files": {
    script: `#SBATCH -N 1 -n 2
      echo fed | srun --unbuffered --output %s-%2t.out --error both.err sh -c 'cat; echo e >&2'
      A=1 B=2 srun -n1 --export=A --chdir=/ /bin/sh -c 'echo "$A|$B|$PWD"'`,
    gives: { "0-00.out": "fed\n", "0-01.out": "fed\n", "both.err": "e\ne\n", out: "1||/\n" },
  },
  "srun-status": {
    script: `#SBATCH -N 1 -n 2
      exec 2>/dev/null
      srun --cpu-bind=none --exact --mem=100 sh -c 'exit $((3 + SLURM_PROCID))'; echo $?
      srun -n3 true; echo $?
      srun nosuchprogram; echo $?`,
    gives: { out: "4\n1\n2\n" },
  },
  "signal-to-script": {
    script: `#SBATCH -t 10 --signal=B:USR1@30
      trap 'echo warned; exit' USR1
      scancel --batch --signal=USR1 $SLURM_JOB_ID
      while :; do sleep 0.1; done`,
    gives: { out: "warned\n" },
  },
  "signal-to-steps": {
    script: `#SBATCH -N 1 -n 2
      srun sh -c 'trap "echo warned; exit 0" USR2; : >$SLURM_PROCID; while :; do sleep 1 & wait; done' &
      until [ -e 0 ] && [ -e 1 ]; do sleep 0.1; done
      scancel --signal=USR2 $SLURM_JOB_ID; wait $!; echo "script $?"; rm 0 1`,
    gives: { out: "warned\nwarned\nscript 0\n" },
  },
  nice: { script: "#SBATCH --nice=50\nnice", gives: { out: "0\n" } },
  "test-only": { script: "#SBATCH --test-only", call: 'submit "$1"', gives: {} },
  "no-interpreter": { script: "#!/nosuch\n", gives: { status: 2, out: /No such file/ } },
};

const UNLIKE: Record<string, Case> = {
  "job-id": {
    script: "[ -e slurm-$SLURM_JOB_ID.out ] && echo same || echo other",
    gives: { out: "same\n" },
    instead: { slurm: { out: "other\n" } },
  },
  "no-first-line": {
    call: "echo true | submit",
    gives: FAILS,
    instead: { local: REFUSED, slurm: REFUSED },
  },
  "two-nodes": {
    script: "#SBATCH -N 2\nsrun printenv SLURM_NODEID",
    sorts: true,
    gives: { out: "0\n1\n" },
    instead: { local: REFUSED },
  },
  "gpu-type": {
    script: "#SBATCH --gres=gpu:fake:1\necho $SLURM_GPUS_ON_NODE",
    gives: { out: "1\n" },
    instead: { local: FAILS },
  },
  "unknown-resource": {
    script: "#SBATCH --gres=nosuch:10",
    gives: FAILS,
    instead: { local: { out: "" } },
  },
  "unknown-feature": {
    script: "#SBATCH -C nosuchfeature",
    call: 'submit "$1"',
    gives: FAILS,
    instead: { local: REFUSED },
  },
  "unknown-partition": {
    script: "#SBATCH -p nosuch",
    gives: FAILS,
    instead: { local: { out: "" } },
  },
  begin: { script: "#SBATCH --begin=now", gives: { out: "" }, instead: { local: REFUSED } },
  "no-working-folder": {
    script: "#SBATCH -D /nosuch -o /dev/null",
    gives: {},
    instead: { local: REFUSED, slurm: REFUSED },
  },
  "no-output-folder": {
    script: "#SBATCH -o new/%j/out\nrm -r new; : >ran",
    gives: { status: 1 },
    instead: { local: { ran: "" }, slurm: { ran: "" } },
  },
  "added-variables": {
    script: `#SBATCH -c 2\n${show("OMP_NUM_THREADS PYTHONUNBUFFERED")}`,
    gives: { out: "unset unset\n" },
    instead: { local: { out: "2 1\n" }, slurm: { out: "unset 1\n" } },
  },
  "memory-variables": {
    script: `#SBATCH --mem-per-cpu=200 -c 2\n${show("SLURM_MEM_PER_CPU SLURM_MEM_PER_NODE")}`,
    call: 'unset SBATCH_MEM_PER_NODE; submit -W "$1"',
    gives: { out: "200 unset\n" },
    instead: { local: { out: "200 400\n" } },
  },
  "enclosing-job": {
    script: show("SLURM_ARRAY_TASK_ID SLURM_NTASKS SLURM_STEP_ID"),
    call: 'SLURM_ARRAY_TASK_ID=3 SLURM_NTASKS=5 SLURM_STEP_ID=1 submit -W "$1"',
    gives: { out: "3 5 1\n" },
    instead: { local: { out: "unset unset unset\n" }, slurm: { out: "unset unset unset\n" } },
  },
  "server-variables": {
    script: `#SBATCH --export=NONE\n${show("OF_SERVER")}`,
    gives: { out: "unset\n" },
    instead: { local: { out: "1\n" }, slurm: { out: "1\n" } },
  },
  seconds: {
    script: "#SBATCH -t 0:01 -o none\nsleep 8; : >done",
    gives: { done: "" },
    instead: { local: FAILS, slurm: FAILS },
  },
  "dos-lines": {
    script: "#!/bin/sh\r\necho ran\r\n",
    gives: FAILS,
    instead: { local: { out: "ran\n" }, slurm: { out: "ran\n" } },
  },
  "latin-1": {
    call: text`printf '#!/bin/sh\n# caf\351\n' | submit -W`,
    gives: { out: "" },
    instead: { local: REFUSED, slurm: REFUSED },
  },
  "srun-messages": {
    script: "srun false",
    gives: { status: 1, out: "srun: error: NODE: task 0: Exited with exit code 1\n" },
    instead: { local: { status: 1, out: "" } },
  },
  "srun-mpi": {
    script: "#SBATCH -N 1 -n 2\nsrun --mpi=pmi2 true 2>/dev/null",
    gives: { out: "" },
    instead: { local: { status: 1, out: "" } },
  },
  "outgrows-memory": {
    script: "#SBATCH -o none\nhog 200 8000 && : >done",
    call: 'submit -W --mem=180 "$1"',
    gives: { status: 1 },
    instead: { local: { done: "" }, slurm: { done: "" } },
  },
  "reset-path": {
    script: "srun --version >a; PATH=/usr/bin:/bin; srun --version | cmp -s - a; echo $?; rm a",
    gives: { out: "0\n" },
    instead: { local: { out: "1\n" } },
  },
  "delayed-dependency": {
    call: 'a=$(submit --parsable -o none "$1"); submit --test-only -d after:$a+1 "$1"',
    gives: {},
    instead: { local: REFUSED, slurm: REFUSED },
  },
  "either-dependency": {
    call: `a=$(submit --parsable -o none "$1"); b=$(submit --parsable -o none "$1")
      submit -W -o none -d "afterok:$a?afterok:$b" "$1"`,
    gives: {},
    instead: { local: REFUSED, slurm: REFUSED },
  },
  heterogeneous: {
    script: "#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 1\necho ran",
    gives: { out: "ran\n" },
    instead: { local: REFUSED, slurm: REFUSED },
  },
};

export const CASES = { ...ALIKE, ...UNLIKE };
