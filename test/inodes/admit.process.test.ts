import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { domainOf } from "../../src/config/storage-settings.js";
import { liveHolders } from "../../src/inodes/index.js";
import { Home } from "../support/home.js";
import { canMount, read, tmpfs } from "../plans/support.js";

const WHILE_PARENT_LIVES = "while kill -0 $PPID; do sleep 0.1; done";

function homeWith(keys: string) {
  const home = new Home();
  home.write("disk/file", "");
  home.write("snug.toml", `[domains.disk]\npath = "disk"\nmargin_inodes = 10\n${keys}\n`);
  return home;
}

const holders = (home: Home) => liveHolders(domainOf("disk", home.path("disk"), {}, {}));

test.skipIf(!canMount)(
  "of 20 racing for the last room one is admitted, and killing it frees the room",
  async () => {
    const home = homeWith("");
    tmpfs(home, "disk", 100);
    const args = ["admit", "--footprint=60", "--", "sh", "-c", WHILE_PARENT_LIVES];
    const racers = Array.from({ length: 20 }, () => home.startSnug(args));
    await expect.poll(() => racers.map(({ output }) => output.stderr)).not.toContain("");
    const admitted = racers.filter(({ output }) => output.stderr.includes("admitted to disk"));
    const refused = await Promise.all(
      racers.filter((racer) => !admitted.includes(racer)).map(({ done }) => done),
    );
    for (const { child } of admitted) child.kill("SIGKILL");
    expect(refused.map(({ status }) => status)).toEqual(Array(19).fill(78));
    expect(refused[0].stderr).toContain(
      "97 available - 60 reserved - 60 footprint - 10 margin = -33",
    );
    await admitted[0].done;
    expect(await home.ok(["admit", "--footprint=60", "--dry-run"])).toContain("- 0 reserved");
  },
);

test("a process that is killed while it has the ledger locked blocks nobody", async () => {
  const stall = `[ -e stalled ] || { touch stalled; ${WHILE_PARENT_LIVES}; }`;
  const home = homeWith(`quota_command = "${stall}; echo 0 100 0"`);
  const first = home.startSnug(["admit", "--footprint=60"]);
  await expect.poll(() => existsSync(home.path("stalled"))).toBe(true);
  first.child.kill("SIGKILL");
  expect((await home.snug(["admit", "--footprint=60", "--", "sh", "-c", "exit 7"])).status).toBe(7);
  expect(await holders(home)).toEqual([]);
});

test("a script's reservation has a heartbeat, and another waits for the script to end", async () => {
  const home = homeWith('quota_command = "echo 0 100 0"\nlease = "1s"');
  const script = home.shell(
    "snug admit --footprint 60 --holder me; until [ -e go ]; do sleep 0.05; done",
  );
  await expect.poll(() => holders(home)).toHaveLength(1);
  const [{ expiresAtMs }] = await holders(home);
  await expect.poll(async () => (await holders(home))[0].expiresAtMs).toBeGreaterThan(expiresAtMs);
  const waiter = home.startSnug(["admit", "--footprint=60", "--wait=10m", "--", "echo", "in"]);
  await expect.poll(() => waiter.output.stderr).toContain("waiting for inodes in disk");
  home.write("go", "");
  expect(await waiter.done).toMatchObject({ status: 0, stdout: "in\n" });
  expect((await script).stdout).toMatch(/^admitted to disk: 100 available/);
});

test("a preset asks its tool about the domain's mount, and an excess of blocks is no failure", async () => {
  const home = homeWith('quota = "linux"');
  home.write(
    "../bin/quota",
    '#!/bin/sh\necho "$@" > asked\necho "/dev/sda1 9* 5 20 1 30 100 200 0"\nexit 1\n',
    0o755,
  );
  expect(await home.json("admit", "--footprint=60", "--dry-run")).toMatchObject({
    admitted: true,
    source: "linux quota",
    left_inodes: 0,
  });
  expect(read(home, "asked")).toMatch(/^--verbose --no-wrap --raw-grace -f \//);
});

test("a mistyped key or domain is named", async () => {
  expect((await homeWith("qouta = 1").snug(["admit"])).stderr).toMatch(/snug.toml:4: .*mean quota/);
  expect(await homeWith("").snug(["admit", "--domain=dsk"])).toMatchObject({
    status: 2,
    stderr: "snug: there is no domain dsk; did you mean disk?\n",
  });
});
