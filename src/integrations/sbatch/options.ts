/** sbatch's options, from Slurm 20.11 to 26.05, and what snug does about each. */
import { optionRules, type OptionRule } from "../getopt.js";

/**
 * `read` is acted on. `slurm` is passed on to Slurm, and named as unused elsewhere. `slurm_only` is
 * refused elsewhere, as the job would do something else without it. `unused` is always named.
 */
export type Treatment = "read" | "slurm" | "slurm_only" | "unused" | "refused";

export interface SbatchOption extends OptionRule {
  treatment: Treatment;
}

/** As `optionRules` reads them. */
const WRITTEN: Record<Treatment, string> = {
  read: `array,a= chdir,D= cpus-per-gpu= cpus-per-task,c= dependency,d= error,e= export=
    export-file= gpus,G= gpus-per-node= gpus-per-task= gres= help,h hold,H input,i= job-name,J=
    kill-on-invalid-dep= mem= mem-per-cpu= mem-per-gpu= nice? no-requeue nodes,N= ntasks,n=
    ntasks-per-gpu= ntasks-per-node= tasks-per-node= open-mode= output,o= parsable priority= quiet,Q
    requeue? signal= test-only time,t= usage version,V wait,W wrap=`,
  slurm: `account,A= partition,p= qos,q= acctg-freq= batch= cluster= clusters,M= cluster-constraint=
    comment= consolidate-segments constraint,C= contiguous core-spec,S= cores-per-socket= cpu-freq=
    delay-boot= distribution,m= exclude,x= exclusive? extra= extra-node-info,B= gpu-bind= gpu-freq=
    gres-flags= hint= licenses,L= mail-type= mail-user= mcs-label= mem-bind= mem-update= mincpus=
    network= no-kill,k? nodefile,F= nodelist,w= ntasks-per-core= ntasks-per-socket= oom-kill-step?
    overcommit,O oversubscribe,s power= prefer= profile= propagate? reservation= resources=
    resv-ports? segment= sockets-per-node= spread-job spread-segments stepmgr switches= thread-spec=
    threads-per-core= time-min= tmp= tres-bind= use-min-nodes wait-all-nodes= wckey=`,
  slurm_only: `bb= bbf= begin,b= container= container-id= container-type= context= deadline=
    gpus-per-socket= ntasks-per-tres= reboot tres-per-task=`,
  unused: "get-user-env? ignore-pbs verbose,v",
  refused: `autocomplete= external gid= uid=`,
};

export const SBATCH_OPTIONS: SbatchOption[] = Object.entries(WRITTEN).flatMap(([treatment, text]) =>
  optionRules(text).map((rule) => ({ ...rule, treatment: treatment as Treatment })),
);

/** Each has a variable that is named for it: `mem-per-cpu` has `SBATCH_MEM_PER_CPU`. */
const WITH_VARIABLE = `account acctg-freq batch cluster-constraint clusters consolidate-segments
  constraint container container-id container-type core-spec cpus-per-gpu delay-boot distribution
  error exclusive export get-user-env gpu-bind gpu-freq gpus gpus-per-node gpus-per-socket
  gpus-per-task gres gres-flags hint ignore-pbs input job-name mem-bind mem-per-cpu mem-per-gpu
  network no-kill no-requeue open-mode output overcommit partition power profile qos requeue
  reservation signal spread-job spread-segments thread-spec threads-per-core tres-bind tres-per-task
  use-min-nodes wait wait-all-nodes wckey`.split(/\s+/);

/** The variables that sbatch reads, weakest first. They beat directives, and flags beat them. */
export const INPUT_VARIABLES: Record<string, string> = {
  SLURM_HINT: "hint",
  ...Object.fromEntries(
    WITH_VARIABLE.map((name) => [`SBATCH_${name.toUpperCase().replaceAll("-", "_")}`, name]),
  ),
  SBATCH_ARRAY_INX: "array",
  SBATCH_BURST_BUFFER: "bb",
  SBATCH_CPU_FREQ_REQ: "cpu-freq",
  SBATCH_DEBUG: "verbose",
  SBATCH_MEM_PER_NODE: "mem",
  SBATCH_REQ_SWITCH: "switches",
  SBATCH_SEGMENT_SIZE: "segment",
  SBATCH_TIMELIMIT: "time",
  SLURM_CLUSTERS: "clusters",
};
