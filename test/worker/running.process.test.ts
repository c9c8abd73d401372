import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { Fleet, history } from "../support/fleet.js";
import { digest } from "../support/home.js";

describe("a run on a remote worker", () => {
  it("gets its arguments untouched, its input, and the worker's environment", async () => {
    const fleet = await Fleet.start();
    const { home } = fleet;
    await fleet.join("a", [], { OF_WORKER: "w", COPY: `is ${fleet.token}` });

    const words = ["a b", "", "$HOME", "*", "it's", "é\n"];
    const printed = await home.ok(["run", "--", "printf", "[%s]", ...words]);
    expect(printed).toBe("[a b][][$HOME][*][it's][é\n]");

    const env = await home.ok(["run", "--env", "GIVEN=g", "--", "env"], { env: { MINE: "m" } });
    expect(env.split("\n")).toEqual(expect.arrayContaining(["OF_WORKER=w", "GIVEN=g"]));
    expect(env).not.toContain("MINE=");
    expect(env).not.toContain(fleet.token);

    const input = randomBytes(3_000_000);
    const sum = await home.ok(["run", "--stdin", "-", "--", "md5sum"], { input });
    expect(sum).toContain(createHash("md5").update(input).digest("hex"));

    const failed = await home.snug(["run", "-c", "echo oops >&2; exit 7"]);
    expect(failed).toMatchObject({ status: 7, stderr: expect.stringContaining("oops") });
    const homeless = await fleet.ended(await fleet.submit("true", {}, { cwd: "/no/such" }));
    expect(homeless.message).toContain("cannot enter the directory /no/such");
    expect(history(homeless)).toEqual(["a:failed"]);
    await expect.poll(() => fleet.filesOf("a")).toEqual([]);
  });

  it.each(["default", "head"])("starts in an empty private folder (pool %s)", async (pool) => {
    const fleet = await Fleet.start();
    await fleet.join("a");
    const text = "pwd; stat -c %a .; ls -A; mkdir -p x/y; chmod 500 x; echo $HOME";
    const id = await fleet.submit(text, { in_scratch: true, on: [`pool=${pool}`] });
    expect((await fleet.ended(id)).state).toBe("succeeded");
    const [folder, ...rest] = (await fleet.stdout(id)).trimEnd().split("\n");
    expect(rest).toEqual(["700", fleet.home.root]);
    expect(existsSync(folder)).toBe(false);
  });

  it("shows its output live and whole, far beyond the cap on kept logs", async () => {
    const fleet = await Fleet.start("--log-max", "1M");
    const { home } = fleet;
    await fleet.join("a");
    const latch = fleet.latch();
    const expected = `first\n${await home.shell("seq 1500000").then(({ stdout }) => stdout)}`;

    const live = home.startSnug(["run", "-c", `echo first; ${latch.wait}; seq 1500000`]);
    await expect.poll(() => live.output.stdout).toBe("first\n");
    latch.open();
    expect(digest((await live.done).stdout)).toBe(digest(expected));
    const held = await home.ok(["run", "--hold", "-c", "echo first; seq 1500000"]);
    expect(digest(held)).toBe(digest(expected));

    const id = await fleet.submit("seq 1500000");
    await fleet.ended(id);
    const kept = await fleet.stdout(id);
    expect(kept).toMatch(/^1\n2\n[^]*left out here[^]*\n1500000\n$/);
    expect(kept.length).toBeLessThan(1024 * 1024 + 200);
    await expect.poll(() => fleet.filesOf("a")).toEqual([]);
  });

  it("waits for a stalled reader with both disks bounded, and can be cancelled", async () => {
    const fleet = await Fleet.start("--log-max", "256K");
    await fleet.join("a");
    const reader = fleet.home.startSnug(["run", "--", "seq", "100000000"]);
    reader.child.stdout!.pause();
    const long = join(fleet.home.env.SNUG_HOME!, "logs/long");
    const segments = () => [
      existsSync(long) ? readdirSync(long).length : 0,
      fleet.filesOf("a").filter((file) => file.includes("long")).length,
    ];
    await expect.poll(segments).toEqual([3, 3]);

    await fleet.client.cancel({ runs: [1] });
    const run = await fleet.ended(1);
    expect(history(run)).toEqual(["a:cancelled"]);
    expect(run.attempts[0].stdout_bytes).toBeLessThan(50_000_000);
    reader.child.stdout!.resume();
    expect((await reader.done).stdout.length).toBe(run.attempts[0].stdout_bytes);
  });

  it("keeps its output whole across a kill of the worker and of the server", async () => {
    const fleet = await Fleet.start("--log-max", "256K");
    const worker = await fleet.join("a");
    const [first, second] = [fleet.latch("first"), fleet.latch("second")];
    const text = `seq 100000; ${first.wait}; seq 100001 200000; ${second.wait}; seq 200001 300000`;
    const live = fleet.home.startSnug(["run", "-c", text]);
    await expect.poll(() => live.output.stdout.slice(-8)).toBe("\n100000\n");

    worker.child.kill("SIGKILL");
    await worker.done;
    first.open();
    await fleet.join("a");
    await expect.poll(() => live.output.stdout.slice(-8)).toBe("\n200000\n");
    await fleet.killServer();
    second.open();

    const { status, stdout } = await live.done;
    await fleet.home.shell("seq 300000 > expected");
    expect(status).toBe(0);
    expect(digest(stdout)).toBe(digest(readFileSync(fleet.home.path("expected"))));
  });
});
