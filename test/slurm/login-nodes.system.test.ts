/** Two login nodes that share a home: another host name and socket folder, over a FUSE mount. */
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { connect } from "node:tls";
import { afterAll, beforeAll, describe, test, type TestContext } from "vitest";
import { DOOR_TLS } from "../../src/system/door.js";
import { Home } from "../support/home.js";
import { needProgram, needRoot } from "../support/needs.js";
import { needSlurm, SlurmCluster } from "../support/slurm.js";
import { outcomes, UNTIL_GO } from "./user.js";

/** An address for a name, so that the first node finds it without a name server. */
const SECOND = "127.0.0.2";
const canRun = needSlurm() && needRoot("mount filesystems") && needProgram("bindfs", "bindfs");

describe.skipIf(!canRun).concurrent("a second login node", () => {
  let cluster: SlurmCluster;
  beforeAll(async () => void (cluster = await SlurmCluster.open()));
  afterAll(() => cluster?.close());

  async function sharedHome({ onTestFinished }: TestContext) {
    const home = new Home(onTestFinished);
    const [path, exported] = [home.env.SNUG_HOME!, join(home.root, "export")];
    home.env.SLURM_CONF = cluster.env.SLURM_CONF;
    for (const folder of [path, exported]) mkdirSync(folder, { mode: 0o700 });
    execFileSync("bindfs", [exported, path]);
    onTestFinished(async () => {
      await home.snug(["server", "stop", "--cancel"]);
      execFileSync("umount", ["--lazy", path]);
    });
    await home.ok(["server", "start", "--cpus=1", "--memory=1G"]);
    const owner = JSON.parse(readFileSync(join(path, "server.json"), "utf8"));

    const hosts = home.write("hosts", `127.0.0.1 localhost ${hostname()}\n`);
    const enter = `hostname ${SECOND}; mount --bind ${hosts} /etc/hosts; mount -t tmpfs -o mode=700 none /tmp/snug-0`;
    const second = (call: string) =>
      home.start("unshare", ["--uts", "--mount", "sh", "-ec", `${enter}; ${call}`]).done;
    return { home, owner, second };
  }

  test("uses the first one's server, which only the home's key opens", async (context) => {
    const { home, owner, second } = await sharedHome(context);
    const ran = await second("snug run --executor slurm -- echo there");
    context.expect(ran, ran.stderr).toMatchObject({ status: 0, stdout: "there\n" });
    context.expect((await home.json("server", "status")).pid).toBe(owner.pid);

    const pskCallback = () => ({ identity: "snug", psk: Buffer.alloc(32) });
    const stranger = connect({
      ...DOOR_TLS,
      host: owner.door.host,
      port: owner.door.port,
      pskCallback,
    });
    await context.expect(once(stranger, "secureConnect")).rejects.toThrow(/bad record mac/);
  });

  test("takes over from a dead server, and keeps its Slurm jobs", async (context) => {
    const { home, owner, second } = await sharedHome(context);
    const id = await home.submit("--executor=slurm", "-c", UNTIL_GO);
    await context.expect.poll(async () => (await home.show(id)).state).toBe("running");
    process.kill(owner.pid, "SIGKILL");
    const waited = await second(`snug ls; touch go; snug wait ${id}`);
    context.expect(waited.status, waited.stderr).toBe(0);
    context.expect(outcomes(await home.show(id))).toEqual(["succeeded"]);
    context.expect(readFileSync(join(home.env.SNUG_HOME!, "host"), "utf8")).toBe(SECOND);
    context.expect(readFileSync(home.path("starts"), "utf8")).toBe("began\n");
  });

  test("does not take over from a live server whose port refuses it", async (context) => {
    const { home, owner, second } = await sharedHome(context);
    // The first node's name leads it to an address where nothing listens.
    writeFileSync(home.path("hosts"), `127.0.0.3 ${hostname()}\n`);
    context.expect((await second("snug ls")).stderr).toContain("which cannot be reached from here");
    context.expect((await home.json("server", "status")).pid).toBe(owner.pid);
  });

  test("does not take over while the first one's own commands may be running", async (context) => {
    const { home, owner, second } = await sharedHome(context);
    const id = await home.submit("-c", UNTIL_GO);
    await context.expect.poll(() => readFileSync(home.path("starts"), "utf8")).toBe("began\n");
    process.kill(owner.pid, "SIGKILL");
    context.expect((await second("snug ls")).stderr).toContain("commands may still be running");
    home.write("go", "");
    context.expect(outcomes(await home.ended(id))).toEqual(["succeeded"]);
  });
});
