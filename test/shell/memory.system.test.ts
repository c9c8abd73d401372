/** Programs whose memory is not what it seems: mapped files, and heaps sized from the machine. */
import { totalmem } from "node:os";
import { describe, expect, test } from "vitest";
import { needProgram } from "../support/needs.js";
import { users } from "../support/users.js";
import { compile, served, stdoutOf } from "./support.js";

const MIB = 2 ** 20;

/** `Churn LIVE TOTAL` makes TOTAL megabytes of arrays, and keeps the last LIVE of them. */
const CHURN = `class Churn { public static void main(String[] args) {
  byte[][] live = new byte[Integer.parseInt(args[0]) * 100][];
  int arrays = Integer.parseInt(args[1]) * 100;
  for (int i = 0; i < arrays; i++) live[i % live.length] = new byte[10_000];
  System.out.println("done");
} }`;

// On a smaller machine a JVM's own choice of heap may fit.
const hasJava = needProgram("javac", "default-jdk-headless") && totalmem() > 6000 * MIB;

async function withMapper(user, limits: string) {
  const home = await served(user, "--limits", limits);
  compile(home, "mapper");
  await stdoutOf(home, "head -c 500M /dev/zero > big");
  return home;
}

describe.each(users())("as %s", (user) => {
  describe.each(user === "root" ? ["auto", "watchdog"] : ["watchdog"])("limits %s", (limits) => {
    test("a mapped file is not learned or limited as private memory", async () => {
      const home = await withMapper(user, limits);
      const { status, stderr } = await home.shell("snug run --memory 200M -- ./mapper big 500");
      expect(status, stderr).toBe(0);
      expect(stderr).toMatch(/of 200 MB granted, \d+ MB of mapped files besides/);
      await stdoutOf(home, "for n in 1 2; do snug run -- ./mapper big 500; done");
      await stdoutOf(home, "snug run -- ./mapper big 0");
      const [last] = (await home.show(4)).attempts;
      expect(last.granted_memory_mib).toBeLessThanOrEqual(256);
      expect(last.peak_memory_bytes).toBeLessThan(200 * MIB);

      await stdoutOf(home, "snug run --strict -- ./mapper big 0");
      expect((await home.show(5)).attempts[0].granted_memory_mib).toBeGreaterThan(500);
    });

    test("a brief private spike beside it is still caught", async () => {
      const home = await withMapper(user, limits);
      await stdoutOf(home, "snug run -- ./mapper big 3000 200");
      const [{ peak_memory_bytes: peak }] = (await home.show(1)).attempts;
      expect(peak / MIB).toBeGreaterThan(160);
      expect(peak / MIB).toBeLessThan(400);
    });
  });

  test.runIf(hasJava)("a JVM that took its heap from the host is told what fits", async () => {
    const home = await served(user, "--limits", "watchdog");
    home.write("Churn.java", CHURN);
    await stdoutOf(home, "javac Churn.java");
    const { status, stderr } = await home.shell("snug run --memory 300M -- java Churn 40 20000");
    expect(status, stderr).toBe(137);
    expect(stderr).toContain("java sized its heap from the whole machine's memory");
    expect(stderr).not.toContain("needs a machine with more");
    const [advised] = /-Xmx\d+m/.exec(stderr)!;
    const fitted = `snug run --memory 300M -- java ${advised} Churn 40 2000`;
    expect(await stdoutOf(home, fitted)).toBe("done\n");
  });

  test.runIf(hasJava && user === "root")(
    "a JVM that a cgroup left too small a heap is told so",
    async ({ skip }) => {
      const home = await served(user);
      const [{ measured_by: limits }] = (await home.json("server", "status")).workers;
      skip(limits === "watchdog", "it needs cgroups");
      home.write("Churn.java", CHURN);
      const { stderr } = await home.shell("javac Churn.java; snug run -- java Churn 300 2000");
      const [advised] = /-XX:MaxRAMPercentage=\d+/.exec(stderr) ?? [];
      expect(advised, stderr).toBeDefined();
      expect(await stdoutOf(home, `snug run -- java ${advised} Churn 300 2000`)).toBe("done\n");
    },
  );
});
