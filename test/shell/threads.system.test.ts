/** Thread counts, as a real OpenBLAS sees them, and CPUs that runs share. */
import { spawnSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { describe, expect, test } from "vitest";
import { need } from "../support/needs.js";
import { users } from "../support/users.js";
import { served, stdoutOf } from "./support.js";

const COUNT = "import ctypes; print(ctypes.CDLL('libopenblas.so.0').openblas_get_num_threads())";
const BLAS = `python3 -c "${COUNT}"`;
const SHOW = "sh -c 'env | grep THREAD | sort | xargs' sh";

const hasBlas =
  availableParallelism() > 1 &&
  need(
    spawnSync("/usr/bin/python3", ["-c", COUNT]).status === 0,
    "install the packages python3 and libopenblas0-pthread",
  );

function all(threads: number) {
  const names = ["OMP_NUM", "RAYON_NUM", "SNUG", "VECLIB_MAXIMUM"];
  return `${names.map((name) => `${name}_THREADS=${threads}`).join(" ")}\n`;
}

/** Each run ends only once `count` of them have begun. */
function meeting(count: number) {
  return `-c 'touch in.{}; until [ $(ls in.* | wc -l) -ge ${count} ]; do sleep 0.2; done'`;
}

describe.each(users())("as %s", (user) => {
  test.runIf(hasBlas)("a user's thread setting is never beaten", async () => {
    const home = await served(user);
    for (const [call, threads] of [
      [`OMP_NUM_THREADS=1 snug run --cpus 4 -- ${BLAS}`, 1],
      [`snug run --cpus 4 --env OMP_NUM_THREADS=1 -- ${BLAS}`, 1],
      [`snug run --cpus 4 -- env OMP_NUM_THREADS=1 ${BLAS}`, 1],
      [`GOTO_NUM_THREADS=1 snug run --cpus 4 -- ${BLAS}`, 1],
      [`OMP_NUM_THREADS=2 snug run --cpus 1 -- ${BLAS}`, 2],
      [`snug run --cpus 1 -- ${BLAS}`, 1],
      [`snug run --cpus 1 -- snug run --cpus 2 -- ${BLAS}`, 2],
      [`snug map -- ${BLAS} ::: a b`, "2\n2"],
    ]) {
      expect(await stdoutOf(home, call as string), call as string).toBe(`${threads}\n`);
    }
  });

  test("snug sets the variables that the docs name, when they say", async () => {
    const home = await served(user);
    expect(await stdoutOf(home, `snug run -- ${SHOW}`)).toBe("\n");
    expect(await stdoutOf(home, `snug run --cpus 3 -- ${SHOW}`)).toBe(all(3));
    expect(await stdoutOf(home, `MKL_NUM_THREADS=7 snug run --cpus 3 -- ${SHOW}`)).toBe(
      "MKL_NUM_THREADS=7\n",
    );
    expect(await stdoutOf(home, `snug map --job one -- ${SHOW} ::: a`)).toBe(all(4));
    expect(await stdoutOf(home, `snug map --job two -j 2 -- ${SHOW} ::: a b c`)).toMatch(
      all(2).repeat(2),
    );
    expect(await stdoutOf(home, `snug map -k --job many -- ${SHOW} ::: {1..40}`)).toMatch(
      all(1).repeat(30),
    );
  });

  test("-j 20 runs 20 at once on 4 CPUs, also once the job has learned", async () => {
    const home = await served(user);
    for (const batch of ["b1", "b2"]) {
      await stdoutOf(home, `rm -f in.*; snug map --timeout 60 -j 20 ${meeting(20)} ::: {1..20}`);
      const [{ attempts }] = await home.json("ls", batch);
      expect(attempts[0]).toMatchObject({ granted_cpus: 1, cpu_share: 0.2 });
    }
  });

  test("-j still caps, -j 0 takes what fits, and declared sizes hold", async () => {
    const home = await served(user);
    for (const [flags, running] of [
      ["-j 6", 6],
      ["-j 0", 4],
      ["-j 20 --cpus 2", 2],
      ["-j 20 --memory 300M", 3],
      ["--cpus 0.5", 8],
    ] as const) {
      const batch = await stdoutOf(
        home,
        `snug map --detach ${flags} -c 'sleep 99 # {}' ::: {1..9}`,
      );
      await expect.poll(async () => (await home.json("server", "status")).running).toBe(running);
      const { reason } = await home.json("why", batch.trim());
      expect(reason.kind, flags).toBe(flags === "-j 6" ? "job_cap" : "no_room");
      await stdoutOf(home, "snug cancel --all; snug wait --all; true");
    }
  });

  test("--cpus 0.1 is accepted, and what was whole stays whole", async () => {
    const home = await served(user);
    const told = await stdoutOf(home, "snug run --cpus 0.1 -c 'echo $SNUG_CPUS $OMP_NUM_THREADS'");
    expect(told).toBe("1 1\n");
    await home.until(await home.submit("--cpus", "0.1", "--", "sleep", "99"), "running");
    const blocked = await home.submit("--cpus", "4", "--", "true");
    for (const report of [["ls"], ["workers"], ["jobs"], ["why", String(blocked)]]) {
      const text = JSON.stringify(await home.json(...report));
      expect(text).not.toMatch(/"(granted_|free_)?cpus":\d+\./);
    }
    expect((await home.show(2)).attempts[0]).toMatchObject({ granted_cpus: 1, cpu_share: 0.1 });
  });
});
