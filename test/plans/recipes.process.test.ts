import { chmodSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { makePlan } from "../../src/plans/shard/make-plan.js";
import { tempFolder } from "../support/folder.js";
import { Home } from "../support/home.js";
import { hasEasyBuild } from "../support/needs.js";
import { digestOf, read, POLICY_FLAGS, writePolicy } from "./support.js";
import {
  recorderPath,
  siteVariables,
  SOLVER,
  VIEWER,
  writeRecipe,
  writeToyStack,
} from "./toy-stack.js";

afterEach(() => void vi.unstubAllEnvs());

const idsOf = (plan) => plan.document.steps.map(({ id }) => id);

/** A site's hook that gives EasyBuild one commit from a folder, in place of GitHub. */
const OFFLINE_GITHUB = `
import os, shutil, tempfile
from easybuild.tools import github
from easybuild.tools.build_log import EasyBuildError
def download_repo(commit=None, **_):
    if commit != 'abc1234':
        raise EasyBuildError('GitHub cannot be reached')
    return shutil.copytree(os.path.join(os.path.dirname(__file__), 'commit'), os.path.join(tempfile.gettempdir(), 'repo'))
github.download_repo = download_repo
`;

describe.each(hasEasyBuild() ? ["recorded", "real"] : ["recorded"])("on %s answers", (mode) => {
  function site(recording, scheme?) {
    const folder = tempFolder();
    writeToyStack(folder);
    const variables = {
      ...siteVariables(folder, scheme),
      PATH: recorderPath(folder, recording, mode),
    };
    for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
    const plan = (list, more = {}) =>
      makePlan(
        {
          buildList: folder.write("list", list),
          easyconfigs: [folder.path("recipes")],
          shards: 4,
          inodeMargin: 0,
          generatedAtMs: 0,
          ...more,
        },
        new Map(),
      );
    const linesOf = ({ document }) =>
      document.steps.map(({ line }) => line.replaceAll(`${folder.root}/`, ""));
    return { folder, plan, linesOf };
  }

  test("in a hierarchy, each step has its own recipe, footprint and install", () => {
    const { folder, plan, linesOf } = site("hierarchical", "HierarchicalMNS");
    const footprints = folder.write("footprints", '{"viewer": 90000}');
    const whole = plan(`${SOLVER} --skip-test-step\n${VIEWER}\n`, { footprints });
    expect(linesOf(whole)).toEqual([
      "recipes/base/base-1.0.eb",
      "recipes/GCCcore/GCCcore-1.0.eb",
      "recipes/base/base-1.0-GCCcore-1.0.eb",
      "recipes/CUDA/CUDA-1.0.eb",
      `recipes/solver/${SOLVER} --skip-test-step`,
      `recipes/viewer/${VIEWER}`,
    ]);
    expect(whole.files.get("shard-01.list")).toBe(`${SOLVER} --skip-test-step\n`);
    expect(whole.document.shards[1]).toMatchObject({
      modules: ["Compiler/GCCcore/1.0/viewer/3.0"],
      inode_footprint: 91_000,
    });

    const installed = folder.write("avail", "/sw/all/Compiler/GCCcore/1.0:\nbase/\nbase/1.0\n");
    expect(idsOf(plan(`${SOLVER}\n${VIEWER}\n`, { installed }))).toEqual([
      "Core/base/1.0",
      "Core/GCCcore/1.0",
      "Core/CUDA/1.0",
      "Compiler/GCCcore/1.0/solver/2.0-CUDA-1.0",
      "Compiler/GCCcore/1.0/viewer/3.0",
    ]);
  });

  test("the users of CUDA are accelerator steps, whatever they are called", () => {
    const { folder, plan } = site("accelerator");
    writeRecipe(folder, "recipes/plot-1.0.eb", "dependencies = [('base', '1.0'), ('CUDA', '1.0')]");
    const { document } = plan(`plot-1.0.eb\n${VIEWER}\n`, { liftCpuPrerequisites: true });
    expect(document.shards.map(({ modules }) => modules)).toEqual([["CUDA/1.0", "plot/1.0"]]);
    expect(document.cpu_prerequisites.roots).toEqual([
      { line: 2, text: VIEWER, easyconfig: VIEWER, module: "viewer/3.0-GCCcore-1.0" },
    ]);
  });

  test("every faulty line is named, but an installed module needs no recipe", () => {
    const { folder, plan } = site("faults");
    writeRecipe(folder, "recipes/broken-1.0.eb", "version = 1 / 0");
    writeRecipe(
      folder,
      "recipes/app-1.0.eb",
      "dependencies = [('gone', '9'), ('mpt/2', EXTERNAL_MODULE)]",
    );
    const list = "broken-1.0.eb\nabsent-1.0.eb\napp-1.0.eb\n";
    expect(() => plan(list)).toThrow(
      /line 1: broken-1.0.eb: .*division by zero.*; line 2: absent-1.0.eb: EasyBuild finds no such recipe; line 3: gone\/9, which no --installed names: EasyBuild finds no/,
    );
    const installed = folder.write("installed", "gone/9\nbroken/1.0\nabsent/1.0\n");
    expect(idsOf(plan(list, { installed }))).toEqual(["app/1.0"]);
  });

  test("a toolchain without a recipe is taken to be installed, with a notice", () => {
    const { folder, plan } = site("toolchain");
    rmSync(folder.path("recipes/GCCcore"), { recursive: true });
    const made = plan(VIEWER);
    expect(idsOf(made)).toEqual(["base/1.0-GCCcore-1.0", "viewer/3.0-GCCcore-1.0"]);
    expect(made.notices).toEqual([expect.stringMatching(/taken to be installed.*: GCCcore\/1.0$/)]);
    expect(plan(VIEWER, { installed: folder.write("installed", "GCCcore/1.0") }).notices).toEqual(
      [],
    );
  });

  test("a line with --hidden builds the hidden module, which its users cannot load", () => {
    const made = site("hidden").plan("base-1.0.eb --hidden\nGCCcore-1.0.eb");
    expect(idsOf(made).sort()).toEqual(["GCCcore/1.0", "base/.1.0", "base/1.0"]);
  });

  test("a later folder's recipe wins, and the site's hooks and filters hold", () => {
    const { folder, plan, linesOf } = site("site");
    writeRecipe(folder, "newer/base-1.0-GCCcore-1.0.eb");
    writeRecipe(folder, "site/extra-1.0.eb");
    const hook =
      "def parse_hook(ec):\n  if ec.name == 'solver': ec['dependencies'].append(('extra', '1.0', '', True))\n";
    vi.stubEnv("EASYBUILD_HOOKS", folder.write("hooks.py", hook));
    vi.stubEnv("EASYBUILD_FILTER_DEPS", "CUDA");
    const made = plan(SOLVER, { easyconfigs: ["recipes", "newer"].map(folder.path) });
    expect(linesOf(made).slice(2)).toEqual([
      "newer/base-1.0-GCCcore-1.0.eb",
      "site/extra-1.0.eb",
      `recipes/solver/${SOLVER}`,
    ]);
    expect(made.document.robot_paths.map((path) => basename(path))).toEqual([
      "newer",
      "recipes",
      "site",
    ]);
    expect(made.document.inputs.filter_deps).toEqual(["CUDA"]);
  });

  test("a commit's recipes are downloaded again by the build, and the others are not", () => {
    const { folder, plan, linesOf } = site("commit");
    vi.stubEnv("EASYBUILD_HOOKS", folder.write("hooks.py", OFFLINE_GITHUB));
    const commit = "commit/easybuild/easyconfigs";
    writeRecipe(
      folder,
      `${commit}/a/app/app-1.0.eb`,
      "dependencies = [('base', '1.0'), ('new', '1.0')]",
    );
    writeRecipe(folder, `${commit}/n/new/new-1.0.eb`);
    expect(linesOf(plan("app-1.0.eb --from-commit abc1234"))).toEqual([
      "recipes/base/base-1.0.eb --from-commit=abc1234",
      "new-1.0.eb --from-commit=abc1234",
      "app-1.0.eb --from-commit abc1234",
    ]);

    const offline = plan("GCCcore-1.0.eb --from-commit=fffffff");
    expect(linesOf(offline).at(-1)).toBe("GCCcore-1.0.eb --from-commit=fffffff");
    expect(offline.notices).toEqual([
      expect.stringMatching(
        /planned GCCcore-1.0.eb without --from-commit=fffffff.*cannot be reached/,
      ),
    ]);
  });

  test("eb-stack's command line plans, and each step runs with the robot path", async () => {
    const home = await Home.withServer();
    writeToyStack(home);
    home.write("list", `${SOLVER} --hooks=/only/on/builders.py\n${VIEWER}\n`);
    home.write("a", "base/1.0\n");
    home.write("b", "CUDA/1.0\n");
    home.write("modules/GCCcore/1.0.lua", "");
    home.write("footprints", '{"default": 500, "footprints": {"viewer": 2000}}');
    writePolicy(home, 4000, ({ policy }) => (policy.profiles.prelude = policy.profiles.shards));
    const env = { ...siteVariables(home), PATH: recorderPath(home, "command", mode) };
    const shard = (...more) =>
      home.ok(
        [
          ..."stack shard --build-list list --easyconfigs recipes --installed a --installed b".split(
            " ",
          ),
          ..."--installed-modules-dir modules --shards 4 --inode-footprints footprints --out-dir plan".split(
            " ",
          ),
          ...more,
        ],
        { env },
      );
    const placed = JSON.parse(await shard(...POLICY_FLAGS));
    expect(placed.shards.map(({ placement }) => placement)).toEqual(["shared", "node-local"]);

    const plan = JSON.parse(await shard("--inode-quota=1M", "--materialize"));
    expect(plan).toMatchObject({
      shards_requested: 4,
      inode_budget: { budget: 900_000, footprints_sha256: digestOf(home, "footprints") },
      prelude: { modules: ["base/1.0-GCCcore-1.0"] },
      inputs: {
        installed_modules: 3,
        easyconfigs: { [VIEWER]: digestOf(home, `recipes/viewer/${VIEWER}`) },
      },
      warnings: [expect.stringContaining("/only/on/builders.py")],
    });
    await home.ok(["plan", "run", "plan", "--command", 'echo "$EASYBUILD_ROBOT_PATHS" {} >> out']);
    const robotPath = ["recipes/viewer", "recipes", "site"]
      .map((name) => home.path(name))
      .join(":");
    expect(read(home, "out")).toContain(`${robotPath} ${home.path(`plan/step-files/${VIEWER}`)}\n`);
  });
});

test("without EasyBuild, --easyconfigs says so and names --graph", () => {
  const folder = tempFolder();
  writeToyStack(folder);
  vi.stubEnv("PATH", folder.root);
  const request = { buildList: folder.path("list"), easyconfigs: [folder.path("recipes")] };
  expect(() => makePlan(request, new Map())).toThrow(/eb is not on the PATH.*--graph/);
  expect(() => makePlan({ ...request, easyconfigs: ["nowhere"] }, new Map())).toThrow(
    /--easyconfigs nowhere: no such/,
  );
});

test.each([
  ["echo Set CLUSTER first; exit 1", "Set CLUSTER first"],
  ["echo ERROR: Please provide one or multiple easyconfig files >&2", "own --hooks before"],
  ["exit 3", "it exited with 3"],
])("a wrapper of eb that runs %j is explained", (script, cause) => {
  const folder = tempFolder();
  chmodSync(folder.write("eb", `#!/bin/sh\n${script}\n`), 0o755);
  vi.stubEnv("PATH", folder.root);
  const request = { buildList: folder.write("list", VIEWER), easyconfigs: [folder.root] };
  expect(() => makePlan(request, new Map())).toThrow(cause);
});
