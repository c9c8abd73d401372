import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { needProgram, needRoot } from "../support/needs.js";
import { casesFor } from "./cases/index.js";
import { AS_NOBODY, PackageCopy } from "./package-copy.js";

describe.runIf(needRoot("become another user") && needProgram("setpriv", "util-linux"))(
  "an unprivileged user",
  () => {
    let copy: PackageCopy;
    let outcomes: { name: string; error: string | null }[];

    beforeAll(async () => {
      copy = await PackageCopy.make();
      outcomes = await copy.run([...AS_NOBODY, ...copy.standalone, "cases", "watchdog", "keeper"]);
    });
    afterAll(() => copy.remove());

    test("gets the watchdog, and is told why", async () => {
      const [machine] = await copy.run([...AS_NOBODY, ...copy.standalone, "describe"]);
      expect(machine).toMatchObject({ measuredBy: "watchdog", launcher: "keeper" });
      expect(machine.findings).toContainEqual({
        name: "limits",
        status: "limited",
        detail: expect.stringMatching(/cgroup v2 cannot be used: .*cgroup v1 cannot be used: /),
        remedy: expect.stringMatching(/delegate|enable-linger/),
      });
    });

    for (const { name } of casesFor({ limits: "watchdog", launcher: "keeper" })) {
      test(name, () => expect(outcomes).toContainEqual({ name, error: null }));
    }
  },
);
