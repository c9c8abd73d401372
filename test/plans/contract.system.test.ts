import {
  appendFileSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { describe, expect, test } from "vitest";
import { guestKind } from "../../src/inodes/guest.js";
import { locate } from "../../src/inodes/mounts.js";
import { Home } from "../support/home.js";
import { sharedCluster } from "../support/shared.js";
import { needSlurm } from "../support/slurm.js";
import {
  canMount,
  digestOf,
  POLICY_FLAGS,
  read,
  SHARD,
  tmpfs,
  writeBuild,
  writePolicy,
} from "./support.js";

const JOB =
  "JobId=7 JobName=build UserId=kim(1000) JobState=RUNNING Partition=local NodeList=n1 " +
  "NumNodes=1 NumCPUs=1 TRES=cpu=1,mem=400M Features=scratch-node OverSubscribe=OK";
const IN_JOB = { SLURM_JOB_ID: "7", SLURMD_NODENAME: "n1" };

/** A site that keeps the contract of a plan with a shared shard-01 and a node-local shard-02. */
async function site(localPartition = "local") {
  const home = new Home();
  const command = "touch started";
  writeBuild(home, { a: { command }, b: { command, file: "b.eb" } }, "a\nb\n");
  home.write("b.eb", "recipe");
  writePolicy(home, 61_000, ({ policy, snapshot }) => {
    policy.profiles.shards.node_local.partition = localPartition;
    snapshot.nodes[0].partitions = [localPartition];
  });
  await home.ok([...SHARD, ...POLICY_FLAGS, "--materialize"]);
  for (const name of ["shared", "local"]) mkdirSync(home.path(name));
  const { point } = (await locate(home.dir)).mount;
  const declare = (changes = {}, domainKeys = "") => {
    const roots = ["build", "temporary", "source_index", "home"].map((role) => [
      `${role}_root`,
      "local",
    ]);
    const keys = {
      ...Object.fromEntries(roots),
      host_target: "x86/test",
      route: "native",
      compile_target_command: "echo znver3",
      declared_disks: [point],
      ...changes,
    };
    const lines = Object.entries(keys)
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    home.write(
      "snug.toml",
      `[domains.shared]\npath = "shared"\n${domainKeys}\n[execution]\n${lines.join("\n")}\n`,
    );
  };
  const allocate = (job: string) =>
    home.write(
      "../bin/scontrol",
      `#!/bin/sh\n[ "$1" = show ] && echo "$3" || echo '${job}'\n`,
      0o755,
    );
  declare();
  allocate(JOB);
  const digest = digestOf(home, "plan/plan.json");
  const args = [
    "plan",
    "exec",
    "--plan=plan/plan.json",
    `--plan-sha256=${digest}`,
    "--phase=shard-02",
  ];
  const exec = (more: string[] = [], env: object = IN_JOB) =>
    home.snug([...args, ...more], { env });
  const refuses = async (message: RegExp, more: string[] = [], env?: object) => {
    const result = await exec(more, env);
    expect(result).toMatchObject({ status: 78, stderr: expect.stringMatching(message) });
    expect(existsSync(home.path("started"))).toBe(false);
  };
  return { home, point, args, declare, allocate, exec, refuses };
}

describe("a phase is refused before any step starts", () => {
  test("for its plan, its id or its list", async () => {
    const { home, refuses } = await site();
    const list = home.path("plan/shard-02.local.list");
    await refuses(/refused: phase: the plan has no phase shard-09/, ["--phase=shard-09"]);
    await refuses(/execution list: shard-02 is bound to/, ["--list=plan/shard-02.list"]);
    home.write("plan/step-files/b.eb", "another recipe");
    await refuses(/execution list: \S+b.eb was edited/);
    copyFileSync(list, home.path("twin"));
    appendFileSync(list, "c\n");
    await refuses(/execution list: \S+local.list was edited/);
    symlinkSync(home.path("twin"), home.path("link"));
    renameSync(home.path("link"), list);
    await refuses(/execution list: \S+ is an alias/);
    appendFileSync(home.path("plan/plan.json"), "\n");
    await refuses(/refused: plan digest/);
  });

  test("for its route, allocation, host or compile target", async () => {
    const { declare, allocate, refuses } = await site();
    await refuses(/allocation: this is neither/, [], {});
    await refuses(/allocation: Slurm job 7 runs on n1, not on n2/, [], {
      ...IN_JOB,
      SLURMD_NODENAME: "n2",
    });
    declare({ route: "qemu" });
    await refuses(/refused: route: the plan has native/);
    declare({ host_target: "znver3" });
    await refuses(/refused: host target: the plan has x86\/test/);
    declare({ compile_target_command: "echo x86/test" });
    await refuses(/refused: compile target: the plan has znver3/);
    allocate(JOB.replace("Partition=local", "Partition=compute"));
    await refuses(/refused: request: Slurm job 7 lacks the partition local/);
  });

  test("for a root that is missing, links into the shared domain, or is not admitted", async () => {
    const { home, declare, refuses } = await site();
    declare({ home_root: undefined });
    await refuses(/mutable root: \[execution\] has no home_root/);
    symlinkSync("shared", home.path("index"));
    declare({ source_index_root: "index" });
    await refuses(/node-local disk: the source_index root .*really.* in the shared domain shared/);
    declare({ other_roots: ["index"] }, 'quota_command = "echo 0 160999 0"');
    await refuses(/admission: domain shared: 160999 available .* = -1/);
  });

  test.skipIf(!canMount)(
    "for RAM, whatever the site declares and with or without a policy",
    async () => {
      const { home, point, declare, refuses } = await site();
      declare({ temporary_root: "ram", declared_disks: [point, tmpfs(home, "ram", 100)] });
      await refuses(/node-local disk: the temporary root \S+ is in RAM \(tmpfs\)/);
      home.write("footprints", '{"b": {"requires_real_disk": true}}');
      const { plan_sha256 } = await home.json(...SHARD, "--footprints=footprints");
      await refuses(/real disk: the temporary root \S+ is in RAM/, [
        `--plan-sha256=${plan_sha256}`,
      ]);
    },
  );
});

test.runIf(guestKind() !== null)(
  "a guest needs a proof of this boot, mount and device",
  async () => {
    const { home, point, declare, exec, refuses } = await site();
    home.write("guest.json", await home.ok(["plan", "roots", "--json"]));
    const proof = await home.json(
      "plan",
      "proof",
      "--guest=guest.json",
      `--backed-by=${point}=local`,
      "--out=proof.json",
    );
    declare({ declared_disks: undefined });
    await refuses(/host proof: a .* cannot see what holds the build root/);
    const altered = (changes: object, mountChanges = {}) => {
      const mounts = [{ ...proof.mounts[0], ...mountChanges }];
      return [
        `--host-proof=${home.write("other.json", JSON.stringify({ ...proof, mounts, ...changes }))}`,
      ];
    };
    await refuses(/host proof: \S+ is for the boot earlier/, altered({ guest_boot_id: "earlier" }));
    await refuses(/host proof: \S+ does not cover the mount/, altered({}, { device: "9:9" }));
    await refuses(/node-local disk: .* is in RAM/, altered({}, { backing: "ram" }));
    const receipt = JSON.parse((await exec(["--host-proof=proof.json", "--json"])).stdout);
    expect(receipt).toMatchObject({
      exit_code: 0,
      host_proof_sha256: digestOf(home, "proof.json"),
    });
  },
);

test("a phase that keeps the contract runs in private folders and leaves a receipt", async () => {
  const { home, exec } = await site();
  const result = await exec(['--command=cat {}; echo " $HOME"', "--list=plan/shard-02.local.list"]);
  expect(result.stdout).toMatch(/^recipe \S+\/local\/snug-\w+-shard-02-home\n$/);
  expect(readdirSync(home.path("local"))).toEqual([]);
  const [name] = readdirSync(home.path("plan/receipts"));
  const receipt = JSON.parse(read(home, `plan/receipts/${name}`));
  expect(receipt).toMatchObject({
    plan_sha256: digestOf(home, "plan/plan.json"),
    execution_list_sha256: digestOf(home, "plan/shard-02.local.list"),
    placement: "node-local",
    allocation: { scheduler: "slurm", id: "7", memory_mib: 400 },
    compile_target: "znver3",
    steps: [{ id: "b", exit_code: 0 }],
  });
  const evidence = guestKind() === null ? "observed" : "declared";
  expect(receipt.roots.map((root) => [root.backing, root.evidence])).toEqual(
    Array(4).fill(["disk", evidence]),
  );
});

test("plan run asks for what was planned, which snug's own allocation then satisfies", async () => {
  const { home, declare } = await site();
  await home.ok(["server", "start", "--cpus=2", "--memory=2G"]);
  const local = { partitions: ["compute", "local"], features: ["scratch-node"] };
  declare({ ...local, other_roots: ["shared"] }, "margin_inodes = 0");
  const { phases } = await home.json("plan", "run", "plan");
  expect(JSON.parse(await home.ok(["logs", String(phases[1].run)]))).toMatchObject({
    phase_id: "shard-02",
    allocation: { scheduler: "snug", cpus: 1, memory_mib: 400 },
    admissions: [{ domain: "shared", admitted: true, footprint_inodes: 61_000 }],
  });
});

test.skipIf(!needSlurm())("a real Slurm job is checked against the request", async () => {
  const { home, args } = await site("main");
  rmSync(home.path("../bin/scontrol"));
  const { SLURM_CONF } = sharedCluster().env;
  const srun = (...flags: string[]) =>
    home.start("srun", [...flags, "snug", ...args, "--json"], {
      env: { SLURM_CONF },
    }).done;
  expect((await srun("--mem=300")).stderr).toMatch(/lacks 400 MiB \(it has 300\), the feature/);
  const { stdout } = await srun("--mem=400", "--constraint=scratch-node", "--exclusive");
  expect(JSON.parse(stdout)).toMatchObject({
    exit_code: 0,
    allocation: { partitions: ["main"], features: ["scratch-node"], exclusive_node: true },
  });
});
