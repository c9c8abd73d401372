import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { doomedUnitOf, hasUserManager, lingers } from "../../src/system/logind.js";
import { ownCgroups } from "../../src/runner/cgroups/locate.js";
import { enterScope } from "../../src/runner/delegation.js";

vi.mock("node:child_process");
vi.mock("../../src/system/logind.js");
vi.mock("../../src/runner/cgroups/locate.js");

/** A cgroup that holds these processes, under a systemd that grants scopes. Returns its calls. */
function systemdWith(pids: number[], delegated = "cpu memory") {
  const root = mkdtempSync(join(tmpdir(), "snug-scope-"));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(root, { recursive: true });
  });
  const unified = { version: 2, path: join(root, "session.scope"), mountPath: root } as const;
  mkdirSync(unified.path);
  writeFileSync(join(root, "cgroup.controllers"), "cpu memory\n");
  writeFileSync(join(unified.path, "cgroup.type"), "domain\n");
  writeFileSync(join(unified.path, "cgroup.procs"), `${pids.join("\n")}\n`);
  vi.mocked(hasUserManager).mockReturnValue(true);
  vi.mocked(lingers).mockReturnValue(true);
  vi.mocked(doomedUnitOf).mockReturnValue(null);
  vi.stubEnv("SLURM_JOB_ID", "");

  const moveTo = (path: string) =>
    vi
      .mocked(ownCgroups)
      .mockReturnValue({ unified: { ...unified, path }, memoryV1: null, cpuV1: null });
  moveTo(unified.path);
  const calls: string[] = [];
  vi.mocked(spawnSync).mockImplementation((program, args) => {
    const words = [program, ...(args as string[])];
    const unit = words.find((word) => word.endsWith(".scope"));
    if (unit) setImmediate(() => moveTo(join(root, unit)));
    calls.push(words.join(" "));
    return { status: 0, stdout: delegated } as never;
  });
  return calls;
}

it("a process that shares its cgroup with a shell gets a delegated scope", async () => {
  const calls = systemdWith([1, process.pid]);
  await enterScope();
  expect(calls.at(-1)).toContain(`fail 3 PIDs au 1 ${process.pid} Delegate b true`);
  expect(ownCgroups().unified!.path).toMatch(/snug-[\w-]+\.scope$/);
});

it("one that has a cgroup to itself stays there", async () => {
  const calls = systemdWith([process.pid]);
  await enterScope();
  expect(calls).toEqual([]);
});

it("a scope that could not limit memory is not taken for its own sake", async () => {
  const calls = systemdWith([1, process.pid], "pids");
  await enterScope();
  expect(calls).toEqual([expect.stringMatching(/^systemd-run /)]);
});
