export const SBATCH_HELP = `Usage: snug sbatch [options] [SCRIPT [ARG...]]

Queue a Slurm batch script, sized from its earlier runs, and print its id as
sbatch does. Options beat the script's #SBATCH lines.

sbatch's options:
  --mem, --mem-per-cpu     the first guess; it is raised after a kill
  -c, -n, --gres, -G       CPUs and GPUs, on one machine
  -t, --time               the time limit
  -J, --job-name           the name that it learns under (the script's)
  -o, -e, -i, -D           its files and its folder
  -a, --array              one run for each index
  -d, --dependency         afterok:ID, afterany:ID, afternotok:ID and others
  -H, --hold               wait for snug release
  -C, --constraint         a worker with the label feature=NAME
  -p, -A, -q and others    passed on with --executor slurm, and else named
  --export, --nice, --no-requeue, --open-mode, --parsable, -Q, --signal,
  --test-only, -W, --wrap

snug's options, on the command line only:
  --direct                 on a cluster: call the real sbatch, and change only
                           the memory, and the time under --timeout auto
  --memory auto            let snug lower the script's --mem too
  --job NAME               the job that it learns as
  --cpus, --executor, --on, --retries, --strict and others of snug run

Examples:
  snug sbatch align.sh sample1
  snug sbatch --direct --memory auto align.sh sample1
  snug sbatch --memory auto --array 1-100 align.sh
`;
