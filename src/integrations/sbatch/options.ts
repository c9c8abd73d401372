/** sbatch's options, and what snug does about each. */

/**
 * `read` is acted on. `slurm` is passed on to Slurm, and named as unused elsewhere. `slurm_only` is
 * refused elsewhere, as the job would do something else without it. `unused` is always named.
 */
export type Treatment = "read" | "slurm" | "slurm_only" | "unused" | "refused";

export interface SbatchOption {
  name: string;
  short?: string;
  /** An optional value can only be attached, as in `--nice=5`. */
  value: "required" | "optional" | "none";
  treatment: Treatment;
}

/** `NAME` or `NAME,LETTER`; then `=` if it needs a value, or `?` if it may have one. */
const WRITTEN: Record<Treatment, string> = {
  read: `array,a= chdir,D= cpus-per-task,c= dependency,d= error,e= export= gpus,G= gpus-per-node=
    gpus-per-task= gres= help,h input,i= job-name,J= mem= mem-per-cpu= mem-per-gpu= cpus-per-gpu=
    nice? no-requeue nodes,N= ntasks,n= ntasks-per-node= tasks-per-node= open-mode= output,o=
    parsable priority= quiet,Q requeue time,t= usage version,V wait,W wrap=`,
  slurm: `account,A= partition,p= qos,q= acctg-freq= cluster-constraint= comment= constraint,C=
    contiguous core-spec,S= cores-per-socket= cpu-freq= delay-boot= distribution,m= exclude,x=
    exclusive? extra= extra-node-info,B= gpu-bind= gpu-freq= gres-flags= hint= licenses,L=
    mail-type= mail-user= mcs-label= mem-bind= mincpus= network= no-kill,k? nodefile,F= nodelist,w=
    ntasks-per-core= ntasks-per-socket= overcommit,O oversubscribe,s prefer= profile=
    propagate? reservation= sockets-per-node= spread-job switches= thread-spec= threads-per-core=
    time-min= tmp= use-min-nodes wait-all-nodes= wckey=`,
  slurm_only: "bb= bbf= begin,b= container= deadline=",
  unused: "get-user-env? ignore-pbs kill-on-invalid-dep= signal= verbose,v",
  refused: `clusters,M= export-file= gid= gpus-per-socket= hold,H ntasks-per-gpu= reboot test-only
    uid=`,
};

const VALUES: Record<string, SbatchOption["value"]> = { "=": "required", "?": "optional" };

export const SBATCH_OPTIONS: SbatchOption[] = Object.entries(WRITTEN).flatMap(([treatment, text]) =>
  [...text.matchAll(/([\w-]+)(?:,(\w))?([=?]?)/g)].map(([, name = "", short, mark = ""]) => ({
    name,
    short,
    value: VALUES[mark] ?? "none",
    treatment: treatment as Treatment,
  })),
);

/** The variables that sbatch reads. They beat a script's directives, and flags beat them. */
export const INPUT_VARIABLES: Record<string, string> = {
  SBATCH_ACCOUNT: "account",
  SBATCH_ARRAY_INX: "array",
  SBATCH_CONSTRAINT: "constraint",
  SBATCH_ERROR: "error",
  SBATCH_EXPORT: "export",
  SBATCH_GPUS: "gpus",
  SBATCH_GRES: "gres",
  SBATCH_JOB_NAME: "job-name",
  SBATCH_MEM_PER_CPU: "mem-per-cpu",
  SBATCH_MEM_PER_NODE: "mem",
  SBATCH_OUTPUT: "output",
  SBATCH_PARTITION: "partition",
  SBATCH_QOS: "qos",
  SBATCH_RESERVATION: "reservation",
  SBATCH_TIMELIMIT: "time",
};
