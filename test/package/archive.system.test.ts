/** The archive, unpacked by root in a folder with spaces, and used by another user who has no Node. */
import { execFile } from "node:child_process";
import {
  chmodSync,
  chownSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { succeed } from "../integrations/support.js";
import { SlurmUser, needSlurmUser, UNTIL_GO } from "../slurm/user.js";
import { needProgram } from "../support/needs.js";
import { sharedCluster } from "../support/shared.js";
import { UserHome } from "../support/users.js";
import { CHECKOUT } from "./install.js";

const run = promisify(execFile);
const NOBODY = 65534;

/** Starts the command, and prints whether V8 rejected the bytecode of its entry. */
const BYTECODE_CHECK = `vm.Script = class extends vm.Script {
  constructor(...args) {
    super(...args);
    console.log(this.cachedDataRejected);
    process.exit();
  }
};
require(path.join(process.execPath, "../snug.cjs"));`;

const canRun =
  needSlurmUser() && needProgram("musl-gcc", "musl-tools") && needProgram("make", "make");

describe.runIf(canRun)("the archive", () => {
  let root: string;
  let unpacked: string;
  let said: string;
  /** Every program of this machine but Node's. */
  let tools: string;

  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), "snug-archive-")));
    [unpacked, tools] = [join(root, "my apps/snug's own"), join(root, "tools")];
    chmodSync(root, 0o755);
    for (const folder of [unpacked, tools]) mkdirSync(folder, { recursive: true });
    const archive = join(root, "snug.tar");
    said = (await run(process.execPath, [join(CHECKOUT, "scripts/archive.js"), archive])).stdout;
    await run("tar", ["-xf", archive, "-C", unpacked, "--strip-components=1"]);
    for (const name of readdirSync("/usr/bin")) {
      if (!/^(node|nodejs|npm|npx)$/.test(name)) symlinkSync(`/usr/bin/${name}`, join(tools, name));
    }
  });
  afterAll(() => rmSync(root, { recursive: true, force: true }));

  /** `snug` on its PATH is a link to the archive's. `home.snug` stays the command of an npm install. */
  function withArchive<Kind extends UserHome>(home: Kind) {
    mkdirSync(home.path("bin"));
    chownSync(home.path("bin"), NOBODY, NOBODY);
    for (const name of readdirSync(join(unpacked, "bin"))) {
      symlinkSync(join(unpacked, "bin", name), home.path(`bin/${name}`));
    }
    home.env.PATH = `${home.path("bin")}:${tools}`;
    return home;
  }

  const userHome = () => withArchive(new UserHome("an ordinary user"));
  const ownNode = () => join(unpacked, "dist/cli/node");
  const serverNode = async (home: UserHome) =>
    readlinkSync(`/proc/${(await home.json("server", "status")).pid}/exe`);

  test("says what it needs, and carries its licences and bytecode that its Node accepts", async () => {
    expect(said).toMatch(/it needs glibc 2\.28 and a libstdc\+\+ with GLIBCXX_3\.4\.2[0-5]\n$/);
    const read = (name: string) => readFileSync(join(unpacked, name), "utf8");
    expect(read("LICENSE")).toContain("MIT");
    expect(read("licences/node.txt")).toMatch(/^Node\.js is licensed/);
    for (const name of ["SQLite", "musl", "@photostructure/sqlite", "kysely", "pgpass", "preact"]) {
      const section = `^${name} .*\n\n(?!-{80})[^]{100}`;
      expect(read("licences/libraries.txt")).toMatch(new RegExp(section, "m"));
    }
    expect((await run(ownNode(), ["-e", BYTECODE_CHECK])).stdout).toBe("false\n");
  });

  test("runs commands, recipes and shims, which see nothing of its Node", async () => {
    const home = userHome();
    const look = "env | grep -c 'my apps'; command -v node; echo $PATH";
    home.write("Makefile", `all:\n\t@${look.replace("$", () => "$$")}\n`);
    home.write("job.sh", "#!/bin/sh\nsrun echo step\n");
    const { stdout } = await succeed(
      home,
      `snug run --scratch -c "${look.replace("$", "\\$")}"
      make SHELL=snug-sh
      snug shims shims >&2
      shims/sbatch --wait -o job.out job.sh >&2; cat job.out
      snug completions bash | tail -n 1`,
    );
    const seen = `0\n${home.env.PATH}\n`;
    expect(stdout).toBe(`${seen}${seen}step\ncomplete -o default -F _snug snug\n`);
    expect(await serverNode(home)).toBe(ownNode());
    expect((await home.json("server", "status")).workers[0].launcher).toBe("keeper");
  });

  test("runs a Slurm job, a pilot, and a job of --direct", async (context) => {
    const user = withArchive(new SlurmUser(sharedCluster(), context));
    user.write("job.sh", "#!/bin/sh\necho direct $SLURM_JOB_ID\n");
    const { stdout } = await succeed(
      user,
      `snug server start --listen=127.0.0.1:0 >&2
      snug shims --direct direct >&2
      direct/sbatch -o job.out job.sh 2>&1
      snug run -c 'echo job $SLURM_JOB_ID' > run.out &
      snug map --pilots 1 -c 'echo {} $SLURM_JOB_ID' ::: pilot
      wait $!; cat run.out`,
    );
    expect(stdout.replace(/\d+/g, "N")).toMatch(/^Submitted batch job N\npilot N\njob N\n$/);
    await user.poll(() => user.lines("job.out")[0]).toMatch(/^direct \d+$/);
  });

  test("takes over an npm install's home and gives it back, with a command running", async () => {
    const home = userHome();
    await home.startServer();
    await home.submit("--cpus=0.5", "--memory=64M", "-c", `${UNTIL_GO}; echo outlasted`);
    await home.until(1, "running");
    expect((await succeed(home, "snug run --cpus=1 echo two")).stdout).toBe("two\n");
    expect(await serverNode(home)).toBe(realpathSync(process.execPath));

    await succeed(home, "snug server stop; snug server start");
    expect(await home.ok(["run", "--cpus=1", "echo", "three"])).toBe("three\n");
    expect(await serverNode(home)).toBe(ownNode());
    expect((await succeed(home, "snug logs 2; snug server stop")).stdout).toBe("two\n");

    home.write("go", "");
    expect((await home.ended(1)).attempts).toMatchObject([{ outcome: "succeeded" }]);
    expect(await home.ok(["logs", "1"])).toBe("outlasted\n");
    expect(await home.ok(["logs", "3"])).toBe("three\n");
  });
});

test.each(["snug.zip", "a.tar b.tar"])("the archive is not written to %s", async (words) => {
  const script = join(CHECKOUT, "scripts/archive.js");
  await expect(run(process.execPath, [script, ...words.split(" ")])).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^No archive was made: give at most one file, ending in/),
  });
});
