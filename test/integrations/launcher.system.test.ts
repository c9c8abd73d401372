import { describe, expect, test } from "vitest";
import { untilFile } from "../cli/support.js";
import { needProgram } from "../support/needs.js";
import { succeed, toolHome } from "./support.js";

describe("snug-sh as a compiler's launcher", () => {
  test.runIf(needProgram("cmake", "cmake") && needProgram("ninja", "ninja-build"))(
    "learns by output file under CMake and ninja, and passes on a failure",
    async () => {
      const home = await toolHome();
      home.write("CMakeLists.txt", "project(p C)\nadd_library(p a.c b.c)\n");
      home.write("a.c", "int a;\n");
      home.write("b.c", "#error no b\n");
      const quick = "-Wno-dev -DCMAKE_C_COMPILER_FORCED=1";
      await succeed(home, `cmake ${quick} -G Ninja -B out -DCMAKE_C_COMPILER_LAUNCHER=snug-sh`);
      const { status, stdout } = await home.shell("ninja -C out -k 0");
      expect([status, stdout]).toEqual([1, expect.stringContaining("#error no b")]);
      const runs = (await home.json("ls")).map(({ job, state }) => `${job} ${state}`);
      expect(runs.sort()).toEqual([
        "out/CMakeFiles/p.dir/a.c.o: cc succeeded",
        "out/CMakeFiles/p.dir/b.c.o: cc failed",
      ]);
      const call = "cd out; snug run -- cc -o CMakeFiles/p.dir/a.c.o -c ../a.c";
      expect((await succeed(home, call)).stderr).toContain("with snug-sh as CMake's launcher");
    },
  );

  test("runs Cargo's probes at once, and shows rustc's reports as they come", async () => {
    const home = await toolHome();
    const compile = `echo "$CARGO_MAKEFLAGS" >&2; ${untilFile(home.path("go"))}`;
    home.write("rustc", `#!/bin/sh\n[ "$1" = - ] && exec cat\n${compile}\n`, 0o755);
    expect((await succeed(home, "echo in | snug-sh ./rustc - --print=cfg")).stdout).toBe("in\n");
    const crate = ["--crate-name", "a", "--json=artifacts", "--out-dir", home.path("deps")];
    const compiling = home.start("snug-sh", [home.path("rustc"), ...crate], {
      cwd: home.root,
      env: { CARGO_MAKEFLAGS: "-j --jobserver-fds=3,4 --jobserver-auth=3,4" },
    });
    await expect.poll(() => compiling.output.stderr).toBe("-j\n");
    home.write("go", "");
    expect((await compiling.done).status).toBe(0);
    expect(await home.json("ls")).toMatchObject([{ job: "deps/a: rustc bin", project: home.dir }]);
  });
});
