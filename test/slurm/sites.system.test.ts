/** `--executor slurm` on a real Slurm that is set up as sites are. */
import { readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needAccounting, SlurmCluster } from "../support/slurm.js";
import { needSlurmUser, SlurmUser } from "./user.js";

/** Each has a `MaxWall` of 10 minutes. */
const WALLS = ["--qos=short", "--qos=deny", "--account=small", "--partition=limited"];

describe.skipIf(!needSlurmUser() || !needAccounting()).concurrent("on a site", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => {
    cluster = await SlurmCluster.open({ accounting: true });
    const add = (words: string) => cluster.command("sacctmgr", "-i", "add", ...words.split(" "));
    await add("qos short MaxWall=10");
    await add("qos deny MaxWall=10 Flags=DenyOnLimit");
    await add("account lab,small");
    await add("user nobody account=lab qos=normal,short,deny");
    await add("user nobody account=small MaxWall=10 MaxTRES=cpu=2");
    const path = cluster.env.SLURM_CONF;
    const conf = readFileSync(path, "utf8").replace(/^DefMemPerCPU.*/m, "");
    writeFileSync(path, conf.replace(/^(NodeName=node4 .*) RealMemory=\d+/m, "$1"));
    await cluster.configure(`AccountingStorageEnforce=associations,limits,qos
      PartitionName=limited Nodes=node[1-2] QOS=short
      PartitionName=percpu Nodes=node[1-2] MaxMemPerCPU=1000
      PartitionName=nomem Nodes=node4 SelectTypeParameters=CR_Core`);
  });
  afterAll(() => cluster?.close());

  /** What Slurm gave a run that succeeded. */
  async function given(user: SlurmUser, format: string, ...flags: string[]) {
    const job = await user.ok(["run", ...flags, "-c", "echo $SLURM_JOB_ID"]);
    return user.slurmSays(job.trim(), format);
  }

  test("a time equal to a MaxWall starts, and a longer one fails", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.wrap("sbatch", 'echo "$*" >> calls; real "$@"');
    for (const wall of WALLS) expect(await given(user, "%l", wall, "--timeout=10m")).toBe("10:00");
    expect(user.lines("calls").map((call) => /--time=(\d+)/.exec(call)![1])).toEqual(
      WALLS.map(() => "10"),
    );
    const { status, stderr } = await user.snug(["run", "--qos=short", "--timeout=11m", "--", "id"]);
    expect(status).toBe(125);
    expect(stderr).toMatch(/failed .*for 11m.*QOSMaxWallDurationPerJobLimit/);
  });

  test("so it does where the limit cannot be read", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.wrap("sacctmgr", "exit 1");
    for (const wall of WALLS.slice(0, 2)) {
      expect(await given(user, "%l", wall, "--timeout=10m")).toBe("10:00");
    }
  });

  test("memory stays within MaxMemPerCPU", async (context) => {
    const user = new SlurmUser(cluster, context);
    expect(await given(user, "%C %m", "--partition=percpu", "--memory=auto..9G")).toBe("8 8000M");
  });

  test("runs, pilots and the server do without memory where none is scheduled", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.write("snug.toml", '[slurm]\npartition = "nomem"\n');
    await user.ok(["server", "start", "--executor=slurm", "--listen=127.0.0.1:0"]);
    expect(await given(user, "%m", "--memory=2G")).toBe("0");
    const pilot = await given(user, "%m %l %C %j", "--pilots=1", "--account=small");
    expect(pilot).toMatch(/^0 10:00 1 snug-pilot/);
  });

  test("settings reach the command, and another cluster is refused", async (context) => {
    const user = new SlurmUser(cluster, context);
    const env = { SLURM_MPI_TYPE: "pmi2", SQUEUE_STATES: "PD", SLURM_CLUSTERS: "sandbox" };
    const echo = ["run", "-c", "echo $SLURM_MPI_TYPE $SQUEUE_STATES"];
    expect((await user.snug(echo, { env })).stdout).toBe("pmi2 PD\n");
    const { status, stderr } = await user.snug(echo, { env: { SLURM_CLUSTERS: "other" } });
    expect([status, stderr]).toEqual([125, expect.stringContaining('SLURM_CLUSTERS is "other"')]);
    const script = ["sbatch", "--test-only", "--wrap=true"];
    expect((await user.snug(script, { env })).status).toBe(0);
    expect((await user.snug([...script, "-M", "other"])).stderr).toContain("cluster, sandbox");
  });

  test("a client that needs one id for its job is refused", async (context) => {
    const user = new SlurmUser(cluster, context);
    const sbatch = (line: string, ...flags: string[]) =>
      user.snug(["sbatch", "--test-only", ...flags, "--wrap", `export ${line}`]);
    const refused = { status: 2, stderr: expect.stringContaining("shims with --direct") };
    expect(await sbatch("PSIJ_NODEFILE")).toMatchObject(refused);
    expect(await sbatch("SUBMITIT_EXECUTOR=slurm")).toMatchObject(refused);
    expect(await sbatch("SUBMITIT_EXECUTOR=slurm", "--array=0-1")).toMatchObject({ status: 0 });
  });

  test("the local shims take no partition for a node", async (context) => {
    const user = new SlurmUser(cluster, context);
    await user.ok(["sbatch", "--hold", "--wrap=true"]);
    await user.ok(["shims", "--executor=local", "shims"]);
    expect(await user.ok(["workers"])).toContain("slurm:sandbox/");
    expect((await user.shell("shims/sinfo -hN -o %N")).stdout).toMatch(/^(?!slurm:)\S+\n$/);
  });

  test("a pilot that finds no GPU is the last, and the user is told", async (context) => {
    const user = new SlurmUser(cluster, context);
    user.wrap("sbatch", 'echo "$*" >> calls; real "$@"');
    user.write("../bin/nvidia-smi", "#!/bin/sh\n", 0o755);
    await user.ok(["server", "start", "--listen=127.0.0.1:0"]);
    const { status, stderr } = await user.snug(["run", "--pilots=1", "--gpus=1", "--", "true"]);
    expect([status, stderr]).toEqual([0, expect.stringMatching(/needs 1 GPU, and it found none/)]);
    expect(user.lines("calls").map((call) => call.includes("snug-pilot"))).toEqual([true, false]);
  });
});
