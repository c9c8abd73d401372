/** npm upgrades a package by moving it away, and unpacking another where it was. */
import { once } from "node:events";
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { identify, isRunning } from "../../src/system/process-identity.js";
import { VERSION } from "../../src/core/version.js";
import { helpersOf } from "../integrations/support.js";
import { copyBuild } from "../support/build-copy.js";
import { Home, SNUG } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { call, linkOf } from "../web/support.js";

const NEWER = VERSION.replace(/\d/g, "9");
const AT_LATCH = "echo began; until [ -e go ]; do sleep 0.05; done; echo ended";

/** A home with a package of its own. `other` is the checkout's command, which is never away. */
function installed() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "snug-upgrade-")));
  const folder = join(root, "snug");
  const cli = copyBuild(folder);
  const home = new Home(onTestFinished, join(cli, "snug.cjs"));
  const other = (...args: string[]) => home.start(process.execPath, [SNUG, ...args]).done;
  onTestFinished(async () => {
    await other("server", "stop", "--cancel");
    rmSync(root, { recursive: true });
  });

  /** No chunk of the newer one has the name that it had. */
  function installNewer() {
    const unpacked = copyBuild(join(root, "newer"));
    for (const name of readdirSync(unpacked)) {
      const path = join(unpacked, name);
      const code = readFileSync(path, "latin1")
        .replace(`VERSION = "${VERSION}"`, `VERSION = "${NEWER}"`)
        .replace(/-[\w-]([\w-]{7}\.cjs")/g, "-+$1");
      if (name.endsWith(".bytecode")) rmSync(path);
      else writeFileSync(path, code, "latin1");
    }
    renameSync(join(root, "newer"), folder);
  }
  return { home, cli, other, installNewer, remove: () => rmSync(folder, { recursive: true }) };
}

async function killServer(home: Home) {
  const { pid } = JSON.parse(readFileSync(join(home.env.SNUG_HOME!, "server.json"), "utf8"));
  const server = identify(pid)!;
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(server)).toBe(false);
}

it("the build leaves no code in a file that a process would load late", () => {
  const dist = join(dirname(SNUG), "..");
  const scripts = ["", "cli"].flatMap((folder) =>
    readdirSync(join(dist, folder)).filter((name) => /\.c?js$/.test(name)),
  );
  expect(scripts.filter((name) => /-[\w-]{8}\.c?js$/.test(name))).toEqual([]);
});

it("waiting clients outlast the package and the server, and start the newer one", async () => {
  const { home, cli, installNewer, remove } = installed();
  await home.startServer("--cpus", "4");
  const small = ["--cpus=1", "--memory=64M"];
  const run = home.startSnug(["run", ...small, "-c", `${AT_LATCH}; exit 7`]);
  await expect.poll(() => run.output.stdout).toBe("began\n");
  const map = home.startSnug(["map", ...small, "-c", `touch {}; ${AT_LATCH}`, ":::", "mapped"]);
  const logs = home.startSnug(["logs", "-f", "1"]);
  const recipe = home.start(
    join(cli, "snug-sh"),
    ["--job=x", ...small, "-c", `touch made; ${AT_LATCH}`],
    {
      env: { MAKELEVEL: "1" },
    },
  );
  await expect.poll(() => logs.output.stdout).toBe("began\n");
  for (const name of ["mapped", "made"])
    await expect.poll(() => existsSync(home.path(name))).toBe(true);

  remove();
  await killServer(home);
  home.write("go", "");
  installNewer();
  const results = await Promise.all([run, map, logs, recipe].map(({ done }) => done));
  expect(results).toMatchObject(
    [7, 0, 0, 0].map((status) => ({ status, stdout: "began\nended\n" })),
  );
  expect((await home.json("server", "status")).version).toBe(NEWER);
});

it("a waiting client goes on with the server that a newer command puts in place", async () => {
  const { home, installNewer, remove } = installed();
  const run = home.startSnug(["run", "-c", `${AT_LATCH}; exit 7`]);
  await expect.poll(() => run.output.stdout).toBe("began\n");
  remove();
  installNewer();
  await home.ok(["ls"]);
  expect((await home.json("server", "status")).version).toBe(NEWER);
  home.write("go", "");
  expect(await run.done).toMatchObject({ status: 7, stdout: "began\nended\n" });
});

it("a rerun takes back its first output once the package is there again", async () => {
  const { home, other, installNewer, remove } = installed();
  const text = `[ -e go ] && echo second && exit; ${AT_LATCH}; kill -9 $PPID`;
  const run = home.shell(`snug run -c '${text}' > out`);
  await expect.poll(() => readFileSync(home.path("out"), "utf8")).toBe("began\n");
  remove();
  home.write("go", "");
  expect((await other("wait", "1")).status).toBe(0);
  installNewer();
  expect((await run).status).toBe(0);
  expect(readFileSync(home.path("out"), "utf8")).toBe("second\n");
});

it.each(["keeper", "node"])(
  "a server with no package launches through its %s",
  async (launcher) => {
    const { home, other, remove } = installed();
    await home.startServer("--launcher", launcher);
    remove();
    expect(await other("run", "echo", "hi")).toMatchObject({ status: 0, stdout: "hi\n" });
    expect(JSON.parse((await other("show", "1", "--json")).stdout).attempts).toHaveLength(1);
  },
);

it("a server with no package has its dashboard and its late chunks, and later its warden", async () => {
  const { home, other, installNewer, remove, cli } = installed();
  await home.startServer();
  const { port } = await linkOf(home);
  remove();
  expect((await call(port, "/app.js")).status).toBe(200);
  const { socket } = JSON.parse((await other("server", "status", "--json")).stdout);
  const [metrics] = await once(get({ socketPath: socket, path: "/v1/metrics" }), "response");
  expect(Buffer.concat(await metrics.toArray()).toString()).toContain("snug_workers");

  const scratch = other("run", "--scratch", "echo", "hi");
  installNewer();
  // The newer warden may speak otherwise, so it is not the one to use.
  writeFileSync(join(cli, "scratch-warden.cjs"), "process.exit(1)");
  expect(await scratch).toMatchObject({ status: 0, stdout: "hi\n" });
});

it("a recipe line outlasts its helper and the package, and goes on with the newer ones", async () => {
  const { home, cli, installNewer, remove } = installed();
  const env = { MAKELEVEL: "1", TMPDIR: home.root };
  const line = home.start(join(cli, "snug-sh"), ["--no-hold", "-c", `${AT_LATCH}; exit 7`], {
    env,
  });
  await expect.poll(() => line.output.stdout).toBe("began\n");
  const [helper] = await helpersOf(home);
  remove();
  process.kill(helper, "SIGKILL");
  home.write("go", "");
  installNewer();
  expect(await line.done).toMatchObject({ status: 7, stdout: "began\nended\n" });
  expect(await home.json("ls")).toHaveLength(1);
});

it.runIf(needProgram("flock", "util-linux"))(
  "a recipe line that has no client outlasts the package while it waits for its place",
  async () => {
    const { home, cli, installNewer, remove } = installed();
    rmSync(join(cli, `../native/linux-${process.arch}/snug-line`));
    const env = { MAKELEVEL: "1", SNUG_SH_LINES: "1", TMPDIR: home.root };
    const line = (text: string) =>
      home.start(join(cli, "snug-sh"), ["--job=x", "-c", text], { env });
    const first = line(`touch made; ${AT_LATCH}`);
    await expect.poll(() => existsSync(home.path("made"))).toBe(true);
    const second = line("echo second");
    const places = join(home.root, `snug-sh-${process.getuid!()}`);
    await expect.poll(() => readdirSync(places)).toContain("1.search");
    remove();
    home.write("go", "");
    expect((await first.done).status).toBe(0);
    const place = join(places, "1.0");
    await expect.poll(async () => (await home.shell(`flock -n ${place} true`)).status).toBe(1);
    installNewer();
    expect(await second.done).toMatchObject({ status: 0, stdout: "second\n" });
  },
);
