import { describe, expect, test } from "vitest";
import { Home } from "../support/home.js";
import {
  contentOf,
  hasTerminal,
  killedOnce,
  onTerminal,
  SMALL_SHARES,
  untilFile,
} from "./support.js";

/** Makes the first attempt last until its output has reached the file `seen`. */
const ONCE_SEEN = 'until grep -qs "out 1" seen; do sleep 0.05; done';

describe("a command's stdout", () => {
  test("is whole and unaltered, whatever the cap on kept logs", async () => {
    const home = await Home.withServer("--log-max", "64K");
    const result = await home.shell(`
      head -c 1000000 /dev/urandom > data
      snug run -- cat data | cmp - data && echo piped
      snug run -- cat data > copy && cmp copy data && echo filed
      snug run --hold -- cat data | cmp - data && echo held
      snug map -- cat ::: data | cmp - data && echo mapped`);
    expect(result.stdout, result.stderr).toBe("piped\nfiled\nheld\nmapped\n");
  });

  test("is live", async () => {
    const home = await Home.withServer();
    const running = home.startSnug(["run", "-c", `printf a; printf b >&2; ${untilFile("go")}`]);
    await expect.poll(() => running.output).toEqual({ stdout: "a", stderr: "b" });
    home.write("go", "");
    expect((await running.done).stderr).toMatch(/^b\nsnug: run 1/);
  });

  test("into a reader that leaves ends the run at once", async () => {
    const home = await Home.withServer();
    const result = await home.shell(
      `snug run --grace 1h -c 'trap "" TERM; yes' | head -1; echo \${PIPESTATUS[0]}`,
    );
    expect(result).toMatchObject({ stdout: "y\n141\n", stderr: "" });
    await home.until(1, "cancelled");
  });

  test("that cannot be written is snug's failure, and stays in the logs", async () => {
    const home = await Home.withServer();
    const result = await home.shell("snug run -- echo hi > /dev/full");
    expect(result.status).toBe(125);
    expect(result.stderr).toMatch(/no space left.*snug logs 1/);
    await home.ended(1);
    expect(await home.ok(["logs", "1"])).toBe("hi\n");
  });
});

describe("a retry after a memory kill", () => {
  test.skipIf(!hasTerminal)("puts a notice between the attempts on a terminal", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const { status, stdout } = await onTerminal(home, `snug run ${killedOnce()}`).done;
    expect(stdout).toMatch(/out 1.*ran out of memory.*trying again.*out 2.*succeeded/s);
    expect(status).toBe(0);
  });

  test.each([
    ["{ echo before; snug run OPTIONS; echo after; } > seen"],
    ["echo before > seen; snug run OPTIONS >> seen; echo after >> seen"],
  ])("cuts a file back to where the attempt began: %s", async (text) => {
    const home = await Home.withServer(...SMALL_SHARES);
    const result = await home.shell(text.replace("OPTIONS", () => killedOnce(ONCE_SEEN)));
    expect(contentOf(home, "seen"), result.stderr).toBe("before\nout 2\nafter\n");
    expect(result.stderr).toMatch(/err 1\n.*trying again\nerr 2\n/s);
  });

  test("cuts back a file that stderr shares, and each attempt's log stays readable", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const result = await home.shell(`snug run ${killedOnce(ONCE_SEEN)} > seen 2>&1`);
    expect(result.status).toBe(0);
    expect(contentOf(home, "seen")).toMatch(/^snug: [^\n]*trying again\n((out|err) 2\n){2}snug: /);
    expect(await home.ok(["logs", "1", "--attempt", "1"])).toBe("out 1\n");
    expect(await home.snug(["logs", "1"])).toMatchObject({ stdout: "out 2\n", stderr: "err 2\n" });
  });

  test("fails rather than cut a file that something else wrote to", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const options = killedOnce(`${ONCE_SEEN}; echo other >> seen`);
    const result = await home.shell(`snug run ${options} >> seen`);
    expect(result).toMatchObject({ status: 137, stderr: expect.stringContaining("--hold") });
    expect(contentOf(home, "seen")).toBe("out 1\nother\n");
  });

  test("does not happen once a pipe has had a byte, and the kill names --hold", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const result = await home.shell(`snug run ${killedOnce()}`);
    expect(result).toMatchObject({ status: 137, stdout: "out 1\n" });
    expect(result.stderr).toContain("--hold");
    expect((await home.show(1)).attempts).toHaveLength(1);
  });

  test("gives a pipe only the last attempt under --hold", async () => {
    const home = await Home.withServer(...SMALL_SHARES);
    const result = await home.shell(`snug run --hold ${killedOnce()}`);
    expect(result).toMatchObject({ status: 0, stdout: "out 2\n" });
    const { attempts } = await home.show(1);
    expect(attempts).toMatchObject([{ outcome: "out_of_memory" }, { outcome: "succeeded" }]);
    expect((await home.snug(["show", "1"])).stdout).toContain("learned from an out-of-memory kill");
  });
});
