import { mkdirSync, readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { hasEasyBuild } from "../support/needs.js";
import { digestOf, read, SHARD, writeBuild } from "./support.js";

const RECIPE = `easyblock = "Binary"
name = "toy"
version = "1"
homepage = "none"
description = "A toy"
toolchain = SYSTEM
sources = ["toy"]
sanity_check_paths = {"files": ["toy"], "dirs": []}
`;

/** Returns a way to run the one step of a plan with a private home. */
async function planWithPrivateHome(home: Home) {
  const { PATH, PYTHONPATH, LMOD_CMD } = process.env;
  Object.assign(home.env, { PATH, PYTHONPATH, LMOD_CMD });
  home.env.EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES = "1";
  home.write("toy-1.eb", RECIPE);
  home.write("toy", "#!/bin/sh\necho toy runs\n", 0o755);
  writeBuild(home, { toy: { file: "toy-1.eb" } }, "toy-1.eb\n");
  home.write("snug.toml", '[execution]\nhome_root = "homes"\n');
  mkdirSync(home.path("homes"));
  await home.ok(SHARD);
  const plan = ["--plan=plan/plan.json", `--plan-sha256=${digestOf(home, "plan/plan.json")}`];
  return (command: string, env = {}) =>
    home.ok(["plan", "exec", ...plan, "--phase=shard-01", `--command=${command}`], { env });
}

test.skipIf(!hasEasyBuild())("eb installs in the real home, and the module loads", async () => {
  const home = new Home();
  await (
    await planWithPrivateHome(home)
  )("eb {}");
  expect(readdirSync(home.path("homes"))).toEqual([]);
  expect(read(home, "../.local/easybuild/modules/all/toy/1.lua")).not.toContain("homes");
  const { stdout } = await home.shell(
    'export MODULEPATH=~/.local/easybuild/modules/all; eval "$($LMOD_CMD bash load toy/1)"; toy',
  );
  expect(stdout).toBe("toy runs\n");
});

test.skipIf(!hasEasyBuild())("eb's own settings outrank the defaults of a phase", async () => {
  const home = new Home();
  const exec = await planWithPrivateHome(home);
  home.write("site/easybuild.d/site.cfg", "[basic]\nprefix = /site\n[override]\nparallel = 5\n");
  home.write("../.config/easybuild/config.cfg", "[config]\ninstallpath = %(HOME)s/mine\n");
  const env = { XDG_CONFIG_DIRS: home.path("site"), SLURM_CPUS_ON_NODE: "3" };
  const shown = await exec("eb --show-config {}", env);
  expect(shown).toMatch(/^sourcepath +\(F\) = \/site\/sources$/m);
  expect(shown).toMatch(/^parallel +\(F\) = 5$/m);
  expect(shown).toMatch(new RegExp(`^installpath +\\(F\\) = ${home.root}/mine$`, "m"));
});
