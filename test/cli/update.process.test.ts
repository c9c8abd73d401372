import { expect, test } from "vitest";
import { Home } from "../support/home.js";
import { contentOf, refusal, untilFile } from "./support.js";

const words = (line: string) => line.split(" ");
const statesOf = async (home: Home) => (await home.json("ls")).map((run) => run.state[0]).join("");

test("update changes waiting runs under their ids, and the change outlasts a restart", async () => {
  const home = await Home.withServer("--cpus", "1", "--memory", "1G");
  await home.submit("--cpus", "1", "-c", untilFile("go"));
  for (const name of "abc") await home.submit("--cpus", "1", "-c", `echo ${name} >> order`);
  await home.ok(words("update 4 --priority 5 --memory 100M --timeout 1h"));
  expect((await home.json("why", "3")).reason.ahead).toBe(2);

  const running = await home.snug(words("update 1 --priority 1"));
  expect(running).toMatchObject({ status: 1, stderr: expect.stringContaining("still running") });
  expect(refusal(await home.snug(words("update 2-4 --memory 5G")), 1)).toContain(
    "nothing was changed",
  );
  expect(refusal(await home.snug(words("update 2")))).toContain("--priority");
  expect(await home.show(2)).toMatchObject({ memory: "auto", priority: 0 });

  await home.ok(words("server stop"));
  await home.startServer("--cpus", "1", "--memory", "1G");
  home.write("go", "");
  await home.ok(words("wait --all"));
  expect(contentOf(home, "order")).toBe("c\na\nb\n");
  expect(await home.show(4)).toMatchObject({
    timeout_ms: 3_600_000,
    attempts: [{ granted_memory_mib: 100 }],
  });
});

test("update gives a batch another -j", async () => {
  const home = await Home.withServer("--cpus", "4");
  const each = ["--cpus", "1", "--memory", "50M", "-c", `${untilFile("go")} # {}`];
  await home.ok(["map", "--detach", "-j", "1", ...each, ...words("::: 1 2 3 4 5")]);
  await expect.poll(() => statesOf(home)).toBe("rwwww");
  expect(await home.json(...words("update b1 -j 3"))).toEqual({ changed: 4, skipped: [] });
  await expect.poll(() => statesOf(home)).toBe("rrrww");
  expect((await home.json("why", "4")).reason).toMatchObject({ kind: "job_cap", limit: 3 });
  await home.ok(words("update b1 -j 0"));
  await expect.poll(() => statesOf(home)).toBe("rrrrw");
  home.write("go", "");
  await home.ok(words("wait b1"));
});

test("a lone run goes before the rest of an earlier batch", async () => {
  const home = await Home.withServer("--cpus", "1");
  const each = ["--cpus", "1", "-c", `${untilFile("go")}; echo {} >> order`];
  await home.ok(["map", "--detach", ...each, ...words("::: 1 2 3")]);
  const lone = await home.submit("--cpus", "1", "-c", "echo lone >> order");
  expect((await home.json("why", String(lone))).reason).toMatchObject({ held: true, ahead: 0 });
  expect((await home.json("why", "3")).text).toContain("about 2 runs will start first");
  home.write("go", "");
  await home.ok(words("wait --all"));
  expect(contentOf(home, "order")).toBe("1\nlone\n2\n3\n");
});

test("ranges, --job and --state choose runs, each once", async () => {
  const home = await Home.withServer();
  await home.ok(["pause"]);
  await home.ok(words("map --detach --job a -- true ::: 1 2 3 4"));
  await home.ok(words("map --detach --job b -- true ::: 5 6 7 8"));
  const changed = async (line: string) => (await home.json(...words(line))).changed;
  expect(await changed("update 2 1-3 b1 3-5 --priority 1")).toBe(5);
  expect(await changed("cancel 3-6 --job b")).toBe(2);
  expect(await changed("cancel 8-99")).toBe(1);
  expect(await changed("cancel --job a --state running,failed")).toBe(0);
  expect(await statesOf(home)).toBe("wwwwccwc");
  expect(await changed("retry --state failed")).toBe(0);
  expect(await changed("retry 6-8 --state cancelled")).toBe(2);
  expect(await changed("cancel --job a")).toBe(4);
  expect(await statesOf(home)).toBe("cccccwww");

  expect(refusal(await home.snug(words("cancel 9-5")))).toContain("the lower first");
  expect(refusal(await home.snug(words("cancel --job c")))).toContain('no job "c"');
  expect(refusal(await home.snug(words("cancel --state paused")))).toContain("waiting");
  expect(refusal(await home.snug(["cancel"]))).toContain("--job");
});

test("a batch is paused only when all of it is, and speaks through its next run to start", async () => {
  const home = await Home.withServer("--cpus", "2");
  const each = ["--job", "each", "-c", `${untilFile("go")} # {}`];
  await home.ok(["map", "--detach", "-j", "1", ...each, ...words("::: 1 2 3 4")]);
  await expect.poll(() => statesOf(home)).toBe("rwww");
  await home.ok(words("pause 2"));
  await home.ok(words("update 4 --priority 9 --timeout 1h"));
  expect(await home.ok(words("show b1"))).toMatch(/0 of 4 ended\n[^]*timeout +1h/);
  expect(await home.ok(words("why b1"))).toMatch(/its run 4:\n.*-j allows 1/);
  expect(await home.ok(words("why 2"))).toContain("`snug resume b1` its whole batch");

  await home.ok(words("pause b1"));
  expect(await home.ok(words("show b1"))).toContain("0 of 4 ended, paused");
  expect((await home.snug(words("pause b1"))).stderr).toContain("none that matches is left");
  await home.ok(["map", "--detach", "-j", "1", ...each, ...words("::: 5")]);
  expect(await home.ok(words("why b2"))).toContain("that counts run 1, paused by hand");
  expect(refusal(await home.snug(["pause", "--job", ""]))).toContain("--job is empty");
});

test("why gives the exit status of a retried run, before any remark", async () => {
  const home = await Home.withServer();
  await home.submit("-c", "test -e begun || { echo yes > begun; sleep 60; }; kill -SEGV $$");
  await expect.poll(() => contentOf(home, "begun")).toBe("yes\n");
  await home.ok(words("cancel 1"));
  await home.snug(words("wait 1"));
  await home.ok(words("retry 1"));
  await home.snug(words("wait 1"));
  expect(await home.ok(words("why 1"))).toMatch(
    /^failed: exit status 139 \(SIGSEGV\) .*attempt 1 was cancelled/,
  );
});

test("ls gives a batch's waiting runs as a range only if no other run is in it", async () => {
  const home = await Home.withServer();
  await home.ok(words("pause"));
  await home.ok(words("map --detach -- echo ::: a b c d"));
  await home.ok(words("pause 1"));
  expect(await home.ok(["ls"])).toMatch(/^ *1-4 .* 4 waiting/m);
  await home.ok(words("cancel 3"));
  expect(await home.ok(["ls"])).toMatch(/^ *2… .* 3 waiting/m);
});
