/** `snug capacity --slurm` against a real Slurm, which sees an ordinary user. */
import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import { needProgram, needRoot } from "../support/needs.js";
import { needSlurm, SlurmCluster } from "../support/slurm.js";

const canRun =
  needSlurm() && needRoot("use Slurm as another user") && needProgram("setpriv", "util-linux");
const AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups";

async function ordinaryUser() {
  const cluster = await SlurmCluster.start();
  const home = new Home();
  // Were these not dropped, they would hide jobs and change the columns.
  Object.assign(home.env, { SLURM_CONF: cluster.env.SLURM_CONF, SQUEUE_USERS: "root" });
  for (const program of ["scontrol", "squeue", "sbatch"]) {
    const path = (await cluster.command("sh", "-c", `command -v ${program}`)).trim();
    home.write(`../bin/${program}`, `#!/bin/sh\nexec ${AS_NOBODY} '${path}' "$@"\n`, 0o755);
  }
  const capacity = (flags) => home.json("capacity", "--slurm", "--fresh", ...flags.split(" "));
  const reasons = async (name) =>
    (await cluster.command("squeue", "-ah", "-n", name, "-o", "%T:%r")).trim().split("\n");

  /** Submits one job more than was promised, and sees that just that one is left waiting. */
  async function expectSlots(flags, sbatchFlags, slots) {
    expect((await capacity(flags)).free_slots).toBe(slots);
    const name = sbatchFlags.replace(/\W/g, "");
    const submit = `sbatch -J ${name} -D / -o /dev/null ${sbatchFlags} --wrap 'exec sleep 600'`;
    const { status, stderr } = await home.shell(`set -e; ${`${submit}; `.repeat(slots + 1)}`);
    expect(status, stderr).toBe(0);
    const waiting = expect.stringMatching(/^PENDING:(Resources|Nodes required|ReqNodeNotAvail)/);
    await expect
      .poll(async () => (await reasons(name)).sort())
      .toEqual([waiting, ...Array(slots).fill("RUNNING:None")]);
    const full = await capacity(flags);
    const kind = flags.includes("--gpu-type")
      ? "possibly_competing_jobs"
      : "confirmed_matching_jobs";
    expect(full).toMatchObject({ free_slots: 0, pending: { [kind]: 1 } });
    await cluster.command("scancel", "-n", name, "-t", "PENDING");
  }
  return { cluster, home, expectSlots };
}

describe.skipIf(!canRun)("in the sandbox", () => {
  test("the free slots are the number of such jobs that then start", async () => {
    const { cluster, home, expectSlots } = await ordinaryUser();
    expect((await home.shell("scontrol -o show partitions")).stdout).not.toContain("=hidden");

    await expectSlots("--gpus 1 --gpu-type fake --cpus 1", "--gres=gpu:fake:1", 2);
    await expectSlots("-p hidden --memory-mib 0", "-p hidden --mem=0", 1);
    await expectSlots("--feature scratch-node --memory 7G", "-C scratch-node --mem=7G", 2);
    await expectSlots("--cpus 3 --memory 5G", "-c 3 --mem=5G", 4);
    await cluster.command("scontrol", "update", "nodename=node1", "state=drain", "reason=test");
    await expectSlots("--cpus 2", "-c 2", 1);
  });
});
