import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { needSlurm, SlurmCluster } from "../support/slurm.js";
import { POLICY_FLAGS, read, SHARD, writeBuild, writePolicy } from "./support.js";

test.skipIf(!needSlurm())(
  "a plan runs on Slurm, with its overflow on the node with a disk",
  async () => {
    const cluster = await SlurmCluster.start();
    const home = new Home();
    home.env.SLURM_CONF = cluster.env.SLURM_CONF;
    const command = 'echo "$SLURMD_NODENAME $SNUG_BUILD_DIR" > "built-$SNUG_STEP"';
    const steps = {
      base: { command },
      small: { command, needs: ["base"] },
      large: { command, needs: ["base"] },
    };
    writeBuild(home, steps, "small\nlarge\n");
    home.write("footprints", '{"default": 100, "large": 5000}');
    writePolicy(home, 3000, ({ policy, snapshot }) => {
      const { shards } = policy.profiles;
      shards.shared.partition = "main";
      Object.assign(shards.node_local, { partition: "main", exclusive_node: true });
      policy.profiles.prelude = shards;
      snapshot.nodes[0].partitions = ["main"];
    });

    // Each node sees the roots at one path: node2 on its own disk, and node3 in the shared domain.
    for (const folder of ["roots/node2", "roots/node3"])
      mkdirSync(home.path(folder), { recursive: true });
    const disk = execFileSync("findmnt", ["-fno", "TARGET", "-T", home.dir]).toString().trim();
    const roots = ["build", "temporary", "source_index", "home"];
    home.write(
      "snug.toml",
      `[slurm.targets]
    "x86/test" = "node[2-3]"
    [domains.shared]
    path = "roots/node3"
    margin_inodes = 0
    quota_command = "echo 0 3000 3000"
    [domains.disk]
    path = "roots/node2"
    scope = "node-local"
    margin_inodes = 0
    quota_command = "echo 0 9000 9000"
    [execution]
    host_target = "x86/test"
    route = "native"
    compile_target_command = "echo znver3"
    declared_disks = ["${disk}"]
    ${roots.map((role) => `${role}_root = "roots/$SLURMD_NODENAME"`).join("\n")}`,
    );
    await home.ok([...SHARD, ...POLICY_FLAGS, "--footprints=footprints"]);

    const { phases } = await home.json("plan", "run", "plan", "--executor=slurm");
    expect(phases.map(({ state }) => state)).toEqual(Array(3).fill("succeeded"));
    expect(read(home, "built-large")).toContain(`node2 ${home.path("roots/node2")}/`);
    expect(read(home, "built-base")).toMatch(/^node[23] /);
    expect(readdirSync(home.path("plan/receipts"))).toHaveLength(3);

    const runs = await Promise.all(phases.map(({ run }) => home.show(run)));
    const overflow = runs.find(({ receipt }) => receipt.placement === "node-local");
    expect(overflow.receipt.steps).toMatchObject([{ id: "large", exit_code: 0 }]);
    expect(await home.ok(["show", `${overflow.id}`])).toContain("on node-local storage");
    expect(JSON.parse(await home.ok(["logs", `${overflow.id}`])).allocation).toMatchObject({
      scheduler: "slurm",
      features: ["scratch-node"],
      exclusive_node: true,
    });

    // Without a policy a phase is sized for a build, within what a node has.
    await cluster.command("scontrol", "update", "PartitionName=main", "MaxCPUsPerNode=4");
    home.write("snug.toml", '[slurm]\ncache_for = "100ms"\n');
    writeBuild(
      home,
      { alone: { command: 'echo "$SLURM_CPUS_ON_NODE $SLURM_MEM_PER_NODE" > got' } },
      "alone\n",
    );
    await home.ok(SHARD);
    await home.ok(["plan", "run", "plan", "--executor=slurm"]);
    expect(read(home, "got")).toBe("4 8192\n");
  },
);
