import { cpSync, existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { canMount, read, SHARD, tmpfs, writeBuild } from "./support.js";

test("a plan resumes after a failure, and builds no finished step again", async () => {
  const home = await Home.withServer();
  const steps = {
    base: {},
    lib: { needs: ["base"] },
    a: { needs: ["lib"] },
    b: { needs: ["lib"] },
  };
  writeBuild(home, steps, "a --flag '$(touch expanded); x'\nb\n");
  await home.ok([...SHARD, "--shards=1"]);
  const command = "[ $SNUG_STEP != lib ] || cat mended || exit 3; printf '[%s]' {} >> built";
  const run = ["plan", "run", "plan", "--command", command, "--json"];

  const failed = await home.snug(run);
  expect(failed.status).toBe(1);
  expect(failed.stderr).toContain("prelude | prelude: lib failed with status 3");
  expect(JSON.parse(failed.stdout).phases).toMatchObject([
    { phase: "prelude", state: "failed", finished_steps: 1 },
    { phase: "shard-01", state: "not started" },
  ]);
  expect((await home.show(2)).state).toBe("cancelled");

  home.write("mended", "");
  await home.ok(run);
  expect((await home.snug(run)).stderr).toContain("every step is finished");
  expect(read(home, "built")).toBe("[base][lib][a][--flag][$(touch expanded); x][b]");
});

test("a second call takes over the runs of a detached one, and Ctrl-C frees their folders", async () => {
  const home = await Home.withServer();
  writeBuild(home, { a: { command: "touch started; exec sleep 600" } }, "a\n");
  home.write("snug.toml", '[execution]\nbuild_root = "work"\n');
  mkdirSync(home.path("work"));
  await home.ok(SHARD);
  await home.ok(["plan", "run", "plan", "--detach"]);
  await expect.poll(() => existsSync(home.path("started"))).toBe(true);
  expect((await home.snug(SHARD)).stderr).toContain("shard-01 of plan is running");
  const second = home.startSnug(["plan", "run", "plan"]);
  await expect.poll(() => second.output.stderr).toContain("shard-01 started as run 1");
  second.child.kill("SIGINT");
  expect((await second.done).status).toBe(130);
  expect(second.output.stderr.match(/started as run/g)).toHaveLength(1);
  expect(readdirSync(home.path("work"))).toEqual([]);
});

test("a private home with an install is kept and named, and outlasts a restart", async () => {
  const home = await Home.withServer();
  const command = `mkdir -p ~/.cache ~/bin; touch ~/.cache/x; echo built >> ~/bin/tool
    cat ~/.config/easybuild/config.cfg "\${XDG_CONFIG_DIRS##*:}"/easybuild.d/*.cfg > seen`;
  writeBuild(home, { a: { command } }, "a\n");
  home.write("../.config/easybuild/config.cfg", "# the user's\n");
  home.write("snug.toml", '[defaults]\ncpus = 2\n[execution]\nhome_root = "work"\n');
  mkdirSync(home.path("work"));
  await home.ok(SHARD);
  await home.ok(["plan", "run", "plan"]);
  const { stderr } = await home.snug(["plan", "run", "plan", "--restart"]);

  const kept = (await home.show(2)).receipt.kept_home;
  expect(stderr).toContain(
    `shard-01: its private home is kept, as it may hold an install: ${kept}`,
  );
  expect(readdirSync(kept)).toEqual(["bin"]);
  expect(read(home, `${kept}/bin/tool`)).toBe("built\nbuilt\n");
  expect(read(home, "seen")).toContain(
    `# the user's\n[MAIN]\nparallel = 2\nprefix = ${home.root}/.local/easybuild\n`,
  );
});

test.skipIf(!canMount)("work that runs out of inodes all at once finishes as a plan", async () => {
  const home = await Home.withServer("--cpus", "4");
  tmpfs(home, "small", 3000);
  const command = 'cd "$SNUG_BUILD_DIR" && seq 1200 | xargs touch';
  const atOnce = await home.shell(
    `for job in a b c; do (export SNUG_BUILD_DIR=small/$job; mkdir small/$job; ${command}) & done
    wait; rm -r small/*`,
  );
  expect(atOnce.stderr).toContain("No space left on device");

  writeBuild(home, { a: { command }, b: { command }, c: { command } }, "a\nb\nc\n");
  home.write("footprints", '{"default": 1300}');
  home.write(
    "snug.toml",
    '[domains.small]\npath = "small"\nmargin_inodes = 50\n[execution]\nbuild_root = "small"\n',
  );
  await home.ok([...SHARD, "--footprints=footprints"]);
  const { phases } = await home.json("plan", "run", "plan");
  expect(phases.map(({ state }) => state)).toEqual(Array(3).fill("succeeded"));

  const next = await home.json(...SHARD);
  expect(next.shards.map((shard) => shard.inode_footprint)).toEqual(
    Array(3).fill(1200 * 1.25 + 1000),
  );
  expect((await home.json(...SHARD, "--no-learn")).shards[0].inode_footprint).toBe(61_000);
});

test.skipIf(!needProgram("cc", "gcc"))("the example builds its programs", async () => {
  const home = await Home.withServer();
  cpSync(join(import.meta.dirname, "../../examples/phased-build"), home.dir, { recursive: true });
  const { stdout, stderr } = await home.shell("./build.sh");
  expect(stdout, stderr).toMatch(/3 words\nlongest: snugly\n3 vowels\n$/);
});
