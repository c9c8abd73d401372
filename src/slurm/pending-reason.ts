/** Slurm's reasons for a pending job, in plain words. */

const OVER_JOB_LIMIT = /PerJob|^(Assoc|QOS)Max\w+PerNode/;
const UNDER_JOB_LIMIT = /^QOSMin/;

/** The first that matches is used. */
const MEANINGS: [RegExp, string][] = [
  [/^(None)?$/, "Slurm has yet to consider it"],
  [/^Priority$/, "jobs of higher priority are ahead of it"],
  [/^Resources$/, "it is next, once a node has that much free"],
  [
    /^(ReqNodeNotAvail|Nodes required|NodeDown)/,
    "the nodes that could take it are busy, down or reserved",
  ],
  [/^Dependency$/, "it depends on another Slurm job"],
  [
    /^DependencyNeverSatisfied$/,
    "a Slurm job that it depends on has failed, so it will never start",
  ],
  [/^BeginTime$/, "its start time has not come"],
  [/^JobHeldUser$/, "it is held, until `scontrol release`"],
  [/^JobHeldAdmin$/, "an administrator holds it"],
  [/^Partition(Down|Inactive)$/, "the partition is closed"],
  [/^PartitionTimeLimit$/, "it asks for more time than the partition allows"],
  [/^(Partition|BadConstraints|MaxMemPerLimit)/, "the partition cannot give what it asks for"],
  [/^Reservation/, "its reservation has not begun or is full"],
  [/^Licenses$/, "a licence that it needs is in use"],
  [/^(Invalid(Account|QOS)|(Account|QOS)NotAllowed)/, "its account or QOS may not be used here"],
  [OVER_JOB_LIMIT, "it asks for more than one job may have, so it will not start as it is"],
  [UNDER_JOB_LIMIT, "it asks for less than its QOS demands, so it will not start as it is"],
  [/(Max|Grp)Jobs/, "you or your account are running as many jobs as are allowed"],
  [/Minutes|GrpWall/, "your account has too little of its allowance left"],
  [/^(Assoc|QOS|Max)/, "you or your account are using as much as is allowed at once"],
];

/** Whether the job's own request rules it out, whatever other jobs do. */
export function isBeyondLimits(reason: string): boolean {
  return OVER_JOB_LIMIT.test(reason) || UNDER_JOB_LIMIT.test(reason);
}

/** Slurm's own word is kept, since that is what a site's pages and staff know it by. */
export function plainReason(reason: string): string {
  const meaning = MEANINGS.find(([pattern]) => pattern.test(reason))?.[1];
  if (meaning === undefined) return `Slurm's reason is ${reason}`;
  return /^(None)?$/.test(reason) ? meaning : `${meaning} (${reason})`;
}
