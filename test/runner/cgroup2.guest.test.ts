import { homedir } from "node:os";
import { join } from "node:path";
import { cpSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { canBootGuest, GUEST } from "../support/guest.js";
import { casesFor } from "./cases/index.js";
import { CHECKOUT, PackageCopy } from "./package-copy.js";

const GUEST_TIMEOUT_S = 1200;

describe.runIf(canBootGuest())("cgroup v2, in a guest kernel", () => {
  let copy: PackageCopy;
  let lines;
  const line = (setting: string) => lines.find((it) => it.setting === setting);

  beforeAll(
    async () => {
      copy = await PackageCopy.make();
      cpSync(join(CHECKOUT, "test/runner/guest.sh"), join(copy.root, "guest.sh"));
      const env = { HOME: homedir(), CGROUP2_GUEST_TIMEOUT: String(GUEST_TIMEOUT_S) };
      lines = await copy.run([GUEST, "sh", "guest.sh", ...copy.standalone], env);
    },
    (GUEST_TIMEOUT_S + 60) * 1000,
  );
  afterAll(() => copy.remove());

  for (const launcher of ["keeper", "node"] as const) {
    for (const { name } of casesFor({ limits: "cgroup2", launcher })) {
      test(`${launcher}: ${name}`, () => {
        const outcome = lines.find((it) => it.setting === launcher && it.name === name);
        expect(outcome.error).toBeNull();
      });
    }
  }

  test("an ordinary user gets limits in a delegated cgroup, and its bounds as the room", () => {
    expect(line("delegated").error).toBeNull();
    expect(line("alone").measuredBy).toBe("cgroup2");
    expect(line("alone").room.capacity).toEqual({ cpus: 1, memoryMib: 1024 - 128 });
  });

  test("a cgroup that also holds another's process is left alone", () => {
    expect(line("shared").measuredBy).toBe("watchdog");
    expect(JSON.stringify(line("shared").findings)).toContain("processes that are not snug's");
  });

  test.each(["cgroup2", "watchdog"])("%s: a slice's memory.high bounds the room", (limits) => {
    const { room, ending } = line(`high-${limits}`);
    expect(room.capacity.memoryMib).toBe(600 - 128);
    expect(room.outside.memoryMib).toBeGreaterThan(130);
    expect(room.outside.memoryMib).toBeLessThan(260);
    // The kernel would only slow it down, and the worker with it.
    expect(ending.kind).toBe("out_of_memory");
  });

  test("every cgroup is as it was afterwards", () => {
    expect(line("afterwards")).toMatchObject({
      cgroups: "/sys/fs/cgroup/delegated",
      passedDown: "",
    });
  });
});
