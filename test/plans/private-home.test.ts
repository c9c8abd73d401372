import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { writeEasyBuildDefaults } from "../../src/plans/exec/easybuild-defaults.js";
import { freeHome } from "../../src/plans/exec/private-home.js";
import { tempFolder } from "../support/folder.js";

test("a home of caches and empty folders is removed", async () => {
  const { path, write } = tempFolder();
  for (const name of [".cache/pip/x", ".cargo/registry/x", "go/pkg/mod/x"])
    write(`home/${name}`, "");
  mkdirSync(path("home/.local/share"), { recursive: true });
  expect(await freeHome(path("home"))).toBe(false);
  expect(existsSync(path("home"))).toBe(false);
});

test.each([
  ".local/easybuild/modules/all/toy/1.lua",
  ".local/lib/python3.12/site-packages/toy.py",
  ".spack/opt/toy/bin/toy",
  ".cargo/bin/toy",
  ".conda/envs/toy/bin/toy",
  "a tool of tomorrow/toy",
])("a home with %s is kept, less its caches", async (install) => {
  const { path, write } = tempFolder();
  for (const name of [install, ".cache/x", ".cargo/registry/x"]) write(`home/${name}`, "");
  expect(await freeHome(path("home"))).toBe(true);
  expect(existsSync(path(`home/${install}`))).toBe(true);
  expect(readdirSync(path("home"))).toEqual([install.split("/")[0]]);
});

test("no link out of a home is followed", async () => {
  const { path, write } = tempFolder();
  const cached = write("real/registry/x", "");
  mkdirSync(path("home"));
  for (const link of ["home/.cargo", "home/.cache", "alias"]) symlinkSync(path("real"), path(link));
  expect([await freeHome(path("home")), await freeHome(path("alias"))]).toEqual([true, false]);
  expect(existsSync(cached)).toBe(true);
});

test("EasyBuild's defaults come after the site's folders, and only where there are any", async () => {
  const { root, path } = tempFolder();
  const env = { XDG_CONFIG_DIRS: "/site:/etc/xdg" };
  expect(await writeEasyBuildDefaults(root, { realHome: null, cpus: null }, env)).toEqual({});
  expect(await writeEasyBuildDefaults(root, { realHome: "/home/5%", cpus: 3 }, env)).toEqual({
    XDG_CONFIG_DIRS: `/site:/etc/xdg:${root}`,
  });
  expect(readFileSync(path("easybuild.d/snug.cfg"), "utf8").split("\n").slice(0, 5)).toEqual([
    "[MAIN]",
    "parallel = 3",
    "prefix = /home/5%%/.local/easybuild",
    "[DEFAULT]",
    "HOME = /home/5%%",
  ]);
});
