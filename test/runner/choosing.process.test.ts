import { closeSync, openSync, readFileSync, readdirSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { InputError } from "../../src/core/errors.js";
import { childNames } from "../../src/runner/cgroups/files.js";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { diagnose } from "../../src/runner/diagnose.js";
import { rewindFile } from "../../src/runner/rewind.js";
import { hogPath } from "../support/hog.js";
import { needCgroup1 } from "./modes.js";
import { PackageCopy } from "./package-copy.js";
import { Rig } from "./rig.js";

function makeRig() {
  const rig = new Rig({ limits: "watchdog", launcher: "keeper" }, hogPath());
  onTestFinished(() => rig.dispose());
  return rig;
}

describe("where the packaged keeper does not run", () => {
  async function describeMachine(env = {}) {
    const copy = await PackageCopy.make();
    onTestFinished(() => copy.remove());
    const keeper = join(copy.root, `dist/native/${process.platform}-${process.arch}/snug-keeper`);
    writeFileSync(keeper, "#!/bin/sh\nexit 1\n");
    const [machine] = await copy.run([...copy.standalone, "describe"], env);
    return machine;
  }

  test("one is compiled", async () => {
    expect((await describeMachine()).launcher).toBe("keeper");
  });

  test("the Node launcher takes over if there is no compiler, and the doctor says so", async () => {
    const machine = await describeMachine({ PATH: "/nowhere" });
    expect(machine.launcher).toBe("node");
    expect(machine.findings[0]).toMatchObject({
      status: "limited",
      detail: expect.stringContaining("there is no C compiler"),
      remedy: expect.stringContaining("install a C compiler"),
    });
  });
});

describe.runIf(needCgroup1())("on a machine with cgroup v1", () => {
  test("that is chosen, and asking for v2 is refused with the reason", async () => {
    const rig = makeRig();
    expect((await rig.open({ limits: "auto" })).measuredBy).toBe("cgroup1");
    const refusal = await rig.open({ limits: "cgroup2" }).catch((error) => error);
    expect(refusal).toBeInstanceOf(InputError);
    expect(refusal.message).toMatch(/^limits "cgroup2": cgroup v2 cannot be used: .+; use "auto"/);
  });

  test("cgroups are made only beneath snug's own, and removed on closing", async () => {
    const rig = makeRig();
    await rig.open({ limits: "cgroup1" });
    const report = await rig.run(["cat", "/proc/self/cgroup"]);
    const ownName = /:memory:(.*)/.exec(readFileSync("/proc/self/cgroup", "utf8"))![1]!;
    const [, parent, name] = /:memory:(.*)\/(snug-\w+)\/1\.1$/m.exec(rig.output(report.id))!;
    expect(parent || "/").toBe(ownName);
    const { memoryV1, cpuV1 } = ownCgroups();
    expect(childNames(memoryV1!.path)).toContain(name);
    await rig.close();
    expect([...childNames(memoryV1!.path), ...childNames(cpuV1!.path)]).not.toContain(name);
  });
});

test("the doctor covers each subject, and does not make the home", async () => {
  const rig = makeRig();
  const names = (await diagnose(rig.home)).map((finding) => finding.name);
  expect(names).toEqual(["launcher", "limits", "cpu weights", "room", "memory pressure"]);
  expect(readdirSync(rig.root)).toEqual(["work"]);
});

test("a file is rewound, so that the next write leaves no hole", () => {
  const path = makeRig().path("out");
  const fd = openSync(path, "w");
  onTestFinished(() => closeSync(fd));
  writeSync(fd, "kept, dropped");
  expect(rewindFile(fd, 100)).toBe(false);
  expect(rewindFile(fd, 6)).toBe(true);
  writeSync(fd, "new");
  expect(readFileSync(path, "utf8")).toBe("kept, new");
});
