import { describe, expect, test } from "vitest";
import { decideAdmission, verdictText } from "../../../src/core/inodes/admission.js";
import { shortfalls } from "../../../src/core/plans/allocation.js";
import { inodesLeft, parseQuotas } from "../../../src/core/inodes/quota.js";
import { slurmAllocation } from "../../../src/core/plans/slurm-job.js";

describe("the gate", () => {
  const decide = (availableInodes: number) =>
    decideAdmission(
      { kind: "known", availableInodes, source: "statfs" },
      {
        footprintInodes: 500,
        writtenInodes: 100,
        marginInodes: 50,
        others: [
          { footprintInodes: 300, writtenInodes: 120 },
          { footprintInodes: 10, writtenInodes: 99 },
        ],
        writers: 2,
        inodesPerWriter: 35,
      },
    );

  test("admits with nothing to spare, and not with one inode less", () => {
    expect([decide(700).kind, decide(699).kind]).toEqual(["admitted", "short"]);
    expect(verdictText(decide(699))).toBe(
      "699 available - 250 reserved - 400 footprint - 50 margin = -1",
    );
  });
});

const GPFS_HEADER =
  "mmlsquota:user:HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:" +
  "blockQuota:blockLimit:blockInDoubt:blockGrace:filesUsage:filesQuota:filesLimit:filesInDoubt:" +
  "filesGrace:remarks:fid:filesetname:\n";
const gpfs = (files: string) =>
  `${GPFS_HEADER}mmlsquota:user:0:1:::fs1:USR:1000:kim:5:0:0:0:none:${files}::1:home:\n`;
const linux = (files: string) =>
  "Disk quotas for user kim (uid 1000): \n" +
  "     Filesystem  blocks   quota   limit   grace   files   quota   limit   grace\n" +
  `/dev/mapper/vg-home 2048*  1000  4000  1900000000  ${files}\n`;

test.each([
  ["lustre", "       /scratch  5120  0  0  -  400  1000  1500  -\n", [600]],
  ["lustre", "/a/very/long/mount\n    5120  0  0  -  1200*  1000  1500  6d23h59m\n", [300]],
  ["lustre", "/scratch 5120 0 0 - 1200* 1000 1500 none\n", [0]],
  [
    "lustre",
    "/scratch 5120 0 0 - 400 0 1500 -\nuid 7 is using default file quota setting\n",
    [1100],
  ],
  ["lustre", "/scratch 5120 0 0 - 400 0 0 -\n", [null]],
  ["lustre", "/scratch [5120] 0 0 - [400] 1000 1500 -\n", []],
  ["gpfs", gpfs("400:1000:1500:25:none"), [575]],
  ["gpfs", gpfs("1200:1000:1500:0:6 days"), [300]],
  ["gpfs", gpfs("1200:1000:1500:0:expired"), [0]],
  ["gpfs", GPFS_HEADER, []],
  ["linux", linux("400  1000  1500  0"), [600]],
  ["linux", linux("1200*  1000  1500  1900000000"), [300]],
  ["linux", linux("1200*  1000  1500  1700000000"), [0]],
  ["linux", "Disk quotas for user kim (uid 1000): none\n", []],
  ["plain", "1200 1000 1500 grace\n", [300]],
  ["plain", "plenty\n", []],
] as const)("a %s quota of %j leaves %j", (format, output, left) => {
  expect(parseQuotas(format, output, 1_800_000_000_000).map(inodesLeft)).toEqual(left);
});

describe("a Slurm job's allocation", () => {
  const record =
    "JobId=7 JobName=x Partition=local UserId=kim(1000) JobState=RUNNING Partition=compute " +
    "NodeList=n2 NumNodes=1 NumCPUs=4 AllocTRES=cpu=4,mem=2G,node=1 Features=fast|scratch " +
    "OverSubscribe=OK TresPerNode=gres:gpu:a100:2\n";

  test("names all that it lacks", () => {
    const request = {
      partition: "local",
      host_target: "any",
      features: ["scratch"],
      cpus: 4,
      memory_mib: 4096,
      gpus: 2,
      gpu_type: "a100",
      exclusive_node: true,
      max_slots_per_node: null,
    };
    expect(shortfalls(request, slurmAllocation("7", record).allocation)).toEqual([
      "4096 MiB (it has 2048)",
      "the partition local (it is in compute)",
      "the feature scratch",
      "a node to itself",
    ]);
  });

  test("must be running", () => {
    expect(() => slurmAllocation("7", record.replace("RUNNING", "COMPLETED"))).toThrow("COMPLETED");
  });
});
