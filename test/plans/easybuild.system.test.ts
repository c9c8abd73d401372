import { existsSync, mkdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { locate } from "../../src/inodes/mounts.js";
import { Home } from "../support/home.js";
import { hasEasyBuild } from "../support/needs.js";
import { POLICY_FLAGS, writePolicy } from "./support.js";
import { siteVariables, VIEWER, writeToyStack } from "./toy-stack.js";

const SHARD = "shard --build-list list --shards 4 --out-dir plan".split(" ");
const RUN = ["plan", "run", "plan", "--command", 'eb --buildpath="$SNUG_BUILD_DIR" {}'];
const REAL_RECIPES = ["GROMACS-2024.4-foss-2023b-CUDA-12.4.0.eb", "ParaView-5.12.0-foss-2023b.eb"];

/** A site with a private home for builds, EasyBuild's default prefix, and a hidden dependency. */
async function site(scheme: string) {
  const home = await Home.withServer();
  writeToyStack(home);
  for (const name of ["user", "shared", "local"]) mkdirSync(home.path(name));
  const { point } = (await locate(home.dir)).mount;
  const roots = ["build", "temporary", "source_index", "home"].map(
    (role) => `${role}_root = "local"`,
  );
  home.write(
    "snug.toml",
    `[domains.shared]
    path = "shared"
    [execution]
    ${roots.join("\n")}
    host_target = "x86/test"
    route = "native"
    compile_target_command = "echo znver3"
    partitions = ["local"]
    features = ["scratch-node"]
    declared_disks = ["${point}"]`,
  );
  writePolicy(home, 0, ({ policy }) => (policy.profiles.prelude = policy.profiles.shards));
  return { home, env: { ...siteVariables(home, scheme), EASYBUILD_HIDE_DEPS: "CUDA" } };
}

describe.skipIf(!hasEasyBuild())("a real EasyBuild", () => {
  const flat = ["EasyBuildMNS", "all", "solver/2.0-GCCcore-1.0-CUDA-1.0 viewer/3.0-GCCcore-1.0"];
  const tree = ["HierarchicalMNS", "all/Core", "GCCcore/1.0 solver/2.0-CUDA-1.0 viewer/3.0"];

  test.each([
    ["flat", "no policy", flat, []],
    ["flat", "a policy", flat, POLICY_FLAGS],
    ["hierarchical", "no policy", tree, []],
    ["hierarchical", "a policy", tree, POLICY_FLAGS],
  ])("builds a stack under %s names and %s, whose modules load", async (_, __, naming, flags) => {
    const [scheme, top, modules] = naming;
    const { home, env } = await site(scheme);
    const prefix = home.path("user/.local/easybuild");
    await home.ok([...SHARD, "--easyconfigs=recipes", ...flags], { env });
    await home.ok(RUN, { env });
    const load = `for name in ${modules}; do eval "$("\${LMOD_CMD:-modulecmd}" bash load $name)"; done`;
    const loaded = await home.shell(`${load}; base; solver; viewer`, {
      env: { ...env, MODULEPATH: `${prefix}/modules/${top}` },
    });
    expect(loaded.stdout, loaded.stderr).toBe("base 1.0\nsolver 2.0\nviewer 3.0\n");

    const stale = home.write("user/.local/easybuild/software/viewer/3.0-GCCcore-1.0/stale", "");
    home.write("list", `base-1.0.eb\n${VIEWER} --rebuild\n`);
    const again = [
      ...SHARD,
      "--easyconfigs=recipes",
      `--installed-modules-dir=${prefix}/modules/all`,
    ];
    const { steps } = JSON.parse(await home.ok([...again, "--json"], { env }));
    expect(steps).toHaveLength(1);
    await home.ok(RUN, { env });
    expect(existsSync(stale)).toBe(false);
  });

  test.each([flat, tree])(
    "names the files that a plan of GROMACS and ParaView names, under %s",
    async (scheme) => {
      const home = new Home();
      // This leaves the robot path to EasyBuild's own recipes.
      const env = { ...siteVariables(home, scheme), EASYBUILD_ROBOT_PATHS: undefined };
      home.write("list", REAL_RECIPES.join("\n"));
      const { steps } = JSON.parse(await home.ok([...SHARD, "--easyconfigs=.", "--json"], { env }));
      const { stdout } = await home.start("eb", ["--robot", "--dry-run", ...REAL_RECIPES], { env })
        .done;
      const named = [...stdout.matchAll(/^ \* \[.\] (\S+) \(module: (.*)\)$/gm)].map(
        ([, file, module]) => `${file} ${module.replace(" | ", "/")}`,
      );
      expect(named.length).toBeGreaterThan(100);
      expect(steps.map(({ line, id }) => `${line} ${id}`).sort()).toEqual(named.sort());
    },
  );
});
