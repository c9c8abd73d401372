/** What the user's associations and the QOSs allow one job, as `sacctmgr` tells it. */
import { userInfo } from "node:os";
import type { JobLimits, SlurmRequest } from "../core/scheduler/settings.js";
import { orNull } from "../system/system-error.js";
import type { Cluster } from "./collect.js";
import { runSlurm } from "./command.js";
import type { TextRecord } from "./read/output.js";
import { mibOf, timeLimitOf, tresOf, wordsOf } from "./read/values.js";

/** One row for each, by the names of its columns. */
export interface Accounts {
  associations: TextRecord[];
  qoses: TextRecord[];
}

export interface Charged {
  account: string | null;
  qos: string | null;
}

/** One job can never pass a limit on several together either. */
const SIZE_COLUMNS = ["MaxTRES", "MaxTRESPerNode", "GrpTRES"];
const QOS_SIZE_COLUMNS = [...SIZE_COLUMNS, "MaxTRESPU", "MaxTRESPA"];
const COLUMNS = {
  associations: ["DefaultAccount", "Account", "Partition", "QOS", "DefaultQOS", ...SIZE_COLUMNS],
  qoses: ["Name", "Flags", ...QOS_SIZE_COLUMNS],
};
const TIME_LIMIT_MS = 10_000;

/** Empty where Slurm enforces no such limits, or does not tell them. */
export async function readAccounts(cluster: Cluster, env: NodeJS.ProcessEnv): Promise<Accounts> {
  const isEnforced = /limits|safe/.test(cluster.settings?.get("AccountingStorageEnforce") ?? "");
  const user = orNull(() => userInfo().username);
  if (!isEnforced || user === null) return { associations: [], qoses: [] };

  const show = async (what: string[], columns: string[]): Promise<TextRecord[]> => {
    const args = ["-n", "-P", "show", ...what, `format=${columns.join(",")}`];
    const answer = await runSlurm({ program: "sacctmgr", args, env, timeLimitMs: TIME_LIMIT_MS });
    const rows = answer.ok ? answer.stdout.split("\n").map((line) => line.split("|")) : [];
    return rows
      .filter((cells) => cells.length === columns.length)
      .map((cells) => new Map(columns.map((name, index) => [name, cells[index] ?? ""])));
  };
  const own = ["user", "withassoc", `name=${user}`, `cluster=${cluster.snapshot.cluster}`];
  const [associations, qoses] = await Promise.all([
    show(own, [...COLUMNS.associations, "MaxWall"]),
    show(["qos"], [...COLUMNS.qoses, "MaxWall"]),
  ]);
  return { associations, qoses };
}

/** As `sbatch` will read them: the last flag, or else the variable. */
export function chargedTo(
  { account, qos, flags }: Pick<SlurmRequest, "account" | "qos" | "flags">,
  env: NodeJS.ProcessEnv,
): Charged {
  const last = (pattern: RegExp): string | undefined =>
    flags.flatMap((flag) => pattern.exec(flag)?.[1] ?? []).at(-1);
  return {
    account: last(/^(?:--account=|-A)(.+)/) ?? account ?? env.SBATCH_ACCOUNT ?? null,
    qos: last(/^(?:--qos=|-q)(.+)/) ?? qos ?? env.SBATCH_QOS ?? null,
  };
}

/** For each limit, the first that sets it decides: the partition's QOS, the job's, the association. */
export function limitsIn(partition: TextRecord, accounts: Accounts, charged: Charged): JobLimits {
  const association = associationOf(accounts, charged, partition.get("PartitionName"));
  const named = (name?: string): TextRecord | undefined =>
    accounts.qoses.find((qos) => qos.get("Name") === name?.toLowerCase());
  const own = named(charged.qos ?? defaultQosOf(association));
  const flags = wordsOf(own?.get("Flags")) ?? [];
  const qoses = [named(partition.get("QoS")), own];
  if (flags.includes("OverPartQOS")) qoses.reverse();

  const first = (read: (row: TextRecord) => number | null): number | null =>
    [...qoses, association].flatMap((row) => (row && read(row)) ?? [])[0] ?? null;
  const size = (name: string): number | null =>
    leastOf(
      QOS_SIZE_COLUMNS.map((column) => first((row) => mibOf(tresOf(row.get(column)).get(name)))),
    );
  const wallMs = first((row) => timeLimitOf(row.get("MaxWall")));
  const partitionMs = timeLimitOf(partition.get("MaxTime"));
  return {
    timeMs: flags.includes("PartitionTimeLimit") ? wallMs : leastOf([wallMs, partitionMs]),
    cpus: size("cpu"),
    memoryMib: size("mem"),
    gpus: size("gres/gpu"),
  };
}

/** Null where none is set. */
export function leastOf(limits: (number | null)[]): number | null {
  const set = limits.filter((limit) => limit !== null);
  return set.length === 0 ? null : Math.min(...set);
}

function associationOf(
  { associations }: Accounts,
  { account }: Charged,
  partition: string | undefined,
): TextRecord | undefined {
  const own = associations.filter(
    (row) => row.get("Account") === (account?.toLowerCase() ?? row.get("DefaultAccount")),
  );
  const forPartition = own.find((row) => row.get("Partition") === partition?.toLowerCase());
  return forPartition ?? own.find((row) => !row.get("Partition"));
}

function defaultQosOf(association: TextRecord | undefined): string {
  const [only = "normal", ...others] = wordsOf(association?.get("QOS")) ?? [];
  return association?.get("DefaultQOS") || (others.length === 0 ? only : "normal");
}
