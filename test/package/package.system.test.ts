import {
  chownSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { followPage, succeed } from "../integrations/support.js";
import { Home } from "../support/home.js";
import { need, needProgram, needRoot } from "../support/needs.js";
import { AS_NOBODY } from "../runner/package-copy.js";
import { CHECKOUT, Installed } from "./install.js";
import { librariesOf, needRhel8, writeRhel8Node } from "./rhel8.js";

const NOBODY = 65534;

const RULES_EXAMPLE = `import { InputError, parseMemory, planPhases, recommend } from "snug-scheduler";
import { clampToDeclared, resolveRequest, type SnapshotInput } from "snug-scheduler";
const request = parseMemory("1G..2G");
// @ts-expect-error A request is not a number, which shows that the types are real.
const wrong: number = request;
// @ts-expect-error A peak is an object.
() => recommend([1024]);
// @ts-expect-error The number of shards is missing.
() => planPhases({ graph: { steps: {} }, wanted: [] });
const most: Parameters<typeof resolveRequest>[3] = { cpus: 1 };
let learned = recommend([]);
learned = clampToDeclared(learned, {});
resolveRequest({}, learned, true, most.cpus);
const nodes = [{ name: "a", target: "b", partitions: ["p"], state_flags: null }] as const;
const snapshot: SnapshotInput = { schema_version: 1, observed_at: "", nodes, pending_complete: null };
console.log(request.max, new InputError("").name);
`;

/** It is only compiled. Each expected error shows that a type is neither `any` nor too wide. */
const TYPES_EXAMPLE = `import type { Client, RunSearch, RunView, WatchEvent } from "snug-scheduler/client";
export async function use(client: Client, event: WatchEvent) {
  const run: RunView = event.event === "ended" ? event.run : await client.run(1);
  const peak: number | null = run.attempts[0].peak_memory_bytes;
  // @ts-expect-error
  const state: "waiting" = run.state;
  // @ts-expect-error
  const search: RunSearch = { limit: "10" };
  // @ts-expect-error
  await client.retry({ options: { gpus: 1 } });
  // @ts-expect-error
  await client.call("GET /v1/ping");
}
`;

const isClone = need(existsSync(join(CHECKOUT, ".git")), "run the tests in a git clone");

describe.runIf(isClone && needProgram("git", "git"))("the packed package", () => {
  let installed: Installed;
  beforeAll(async () => {
    installed = new Installed();
    await installed.install();
  });
  afterAll(() => installed.remove());

  /** A home in which `snug` is the installed one. */
  function userHome() {
    const home = new Home();
    home.env.PATH = `${installed.bin}:${home.env.PATH}`;
    return home;
  }

  test("holds the keeper and the licences, and no source or test", () => {
    expect(installed.files).toContain("dist/THIRD-PARTY-LICENSES.txt");
    expect(installed.files.filter((path) => path.endsWith("/snug-keeper"))).toHaveLength(1);
    expect(installed.files.filter((path) => /^(src|test|bench)\//.test(path))).toEqual([]);
  });

  test("installs with no warning, and with SQLite for each platform", () => {
    expect(installed.warnings).toBe("");
    const addons = installed.files.filter((path) => path.endsWith(".node"));
    expect(addons.map((path) => path.replace("dist/native/", "")).sort()).toEqual([
      ...["darwin-arm64/sqlite.node", "darwin-x64/sqlite.node"],
      ...["linux-arm64/sqlite-musl.node", "linux-arm64/sqlite.node"],
      ...["linux-x64/sqlite-musl.node", "linux-x64/sqlite.node"],
    ]);
  });

  test("leaves the script that builds an install from git", () => {
    expect(installed.manifestAfter).toBe(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
    expect(JSON.parse(installed.manifestAfter).scripts.prepare).toBe("node scripts/setup.js");
  });

  test.runIf(needRhel8())("runs its server and its warden on the libraries of RHEL 8", async () => {
    const home = userHome();
    writeRhel8Node(join(home.root, "bin/node"));
    expect((await succeed(home, "snug run --scratch echo hi")).stdout).toBe("hi\n");
    const libraries = librariesOf((await home.json("server", "status")).pid);
    expect(libraries).toEqual(
      expect.arrayContaining(["ld-2.28.so", "libc-2.28.so", "libm-2.28.so", "libstdc++.so.6.0.25"]),
    );
  });

  test("runs a command through its keeper", async () => {
    const home = userHome();
    expect((await succeed(home, "snug run -- echo hi")).stdout).toBe("hi\n");
    expect((await home.json("server", "status")).workers[0].launcher).toBe("keeper");
  });

  test.runIf(needRoot("become another user") && needProgram("setpriv", "util-linux"))(
    "runs a command for an ordinary user",
    async () => {
      const home = userHome();
      for (const folder of [home.root, home.dir]) chownSync(folder, NOBODY, NOBODY);
      const text = "snug run -- echo hi && snug run -- id -u; snug server stop";
      const { stdout } = await succeed(home, `${AS_NOBODY.join(" ")} sh -c '${text}'`);
      expect(stdout).toBe(`hi\n${NOBODY}\n`);
    },
  );

  test("type-checks and runs the SDK example and the main export", async () => {
    writeFileSync(join(installed.project, "rules.ts"), RULES_EXAMPLE);
    const result = await userHome().shell("npm start --silent && node rules.js", {
      cwd: installed.project,
    });
    expect(result, result.stdout).toMatchObject({ status: 0, stderr: "" });
    expect(result.stdout.replace(/\d+ MiB/, "N MiB").split("\n")).toEqual([
      ...["cat", "bee", "ant", "sort words succeeded with N MiB"],
      ...["exit code 3", "sleep was cancelled", "2048 InputError", ""],
    ]);
  });

  test("has types that need no other package, with their comments", async () => {
    writeFileSync(join(installed.project, "types.ts"), TYPES_EXAMPLE);
    const flags = "--noEmit --strict --module nodenext --target es2022 --lib es2022";
    const result = await userHome().shell(`tsc ${flags} types.ts`, { cwd: installed.project });
    expect(result).toMatchObject({ status: 0, stdout: "" });
    const views = join(installed.project, "node_modules/snug-scheduler/dist/types/api/views.d.ts");
    expect(readFileSync(views, "utf8")).toMatch(/Null while it runs\. \*\/\s+outcome:/);
  });

  test("type-checks the examples of docs/library.md, which print what it says", async () => {
    const page = readFileSync(join(CHECKOUT, "docs/library.md"), "utf8");
    const examples = [
      ...page.matchAll(/^```ts file=(\S+)\.ts\n([^]*?)^```\n\n```text\n([^]*?)^```/gm),
    ];
    const names = examples.map(([, name]) => name);
    expect(names).toEqual(["requests", "queues", "build"]);
    const folder = join(installed.project, "library");
    mkdirSync(folder);
    for (const [, name, code] of examples) writeFileSync(join(folder, `${name}.ts`), code);
    // The test above checks the package's declarations.
    const flags = "--skipLibCheck --strict --module nodenext --target es2022 --lib es2022";
    const runs = names.map((name) => `node ${name}.js`).join(" && ");
    const result = await userHome().shell(`tsc ${flags} *.ts && ${runs}`, { cwd: folder });
    const stdout = examples.map(([, , , printed]) => printed).join("");
    expect(result).toMatchObject({ status: 0, stdout, stderr: "" });
    rmSync(folder, { recursive: true });
  });

  test("does what docs/sdk.md shows", async () => {
    const home = userHome();
    symlinkSync(join(installed.project, "node_modules"), home.path("node_modules"));
    expect((await followPage(home, "sdk.md")).stdout).toBe("3\nsucceeded\nTimeoutError\n");
  });
});
