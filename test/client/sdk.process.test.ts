import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { ApiError, connect, InputError } from "../../src/sdk.js";
import { collect, listening } from "../api/support.js";
import { untilFile } from "../cli/support.js";
import { killServer } from "../server/support.js";
import { Home } from "../support/home.js";

const BUILT = join(import.meta.dirname, "../../dist/sdk.js");

async function connected(...flags: string[]) {
  const home = await Home.withServer(...flags);
  const snug = connect({ home: home.env.SNUG_HOME });
  onTestFinished(() => snug.close());
  return { home, snug, cwd: home.dir };
}

test("a run is the command's job, with snug.toml's settings under those given", async () => {
  const { home, snug, cwd } = await connected();
  home.write("snug.toml", '[jobs.printenv]\nmemory = "96M"\npriority = 3\nenv = { A = "file" }');
  const options = { cwd, priority: 5, memory: undefined, cpus: 1, env: { B: "given" } };
  const run = await snug.run(["printenv", "A", "B"], { ...options, job: "printenv" });
  expect(run).toMatchObject({ state: "succeeded", project: cwd, priority: 5, cpus: "1" });
  expect(run.attempts[0].granted_memory_mib).toBe(96);
  expect(await text(snug.logs(run.id))).toBe("file\ngiven\n");

  await snug.run(["true"], { cwd });
  await home.ok(["run", "--", "true"]);
  expect((await snug.api.jobs()).find(({ job }) => job === "true")!.learned.runs).toBe(2);
});

test("logs come live, each attempt's in turn, and go on through a crash", async () => {
  const { home, snug, cwd } = await connected();
  const command = `echo try $SNUG_ATTEMPT; ${untilFile("go")}; echo oh >&2; [ $SNUG_ATTEMPT = 2 ]`;
  const id = await snug.submit(command, { cwd, retries: 1 });
  const logs = snug.logs(id);
  expect(String((await logs.next()).value)).toBe("try 1\n");
  await killServer(home);
  await home.ok(["ls"]);
  home.write("go", "");
  expect(await text(logs)).toBe("try 2\n");
  expect(await text(snug.logs(id, { stream: "stderr" }))).toBe("oh\noh\n");
  const events = (await collect(snug.events(id))).map(({ event }) => event);
  expect(events).toEqual(["selected", "ended", "done"]);
});

test("a signal cancels the runs that it was given to, and only stops a wait", async () => {
  const { home, snug, cwd } = await connected("--cpus", "4");
  const controller = new AbortController();
  const { signal } = controller;
  const kept = await snug.submit("sleep 600", { cwd });
  const submitted = await snug.submit("sleep 600", { cwd, signal });
  const calls = Promise.allSettled([
    snug.run("sleep 600", { cwd, signal }),
    snug.wait(kept, { signal }),
    text(snug.logs(kept, { signal })),
  ]);
  await expect.poll(() => snug.api.runs({ states: ["running"] })).toHaveLength(3);
  const reason = new Error("enough");
  controller.abort(reason);

  expect(await calls).toEqual(Array(3).fill({ status: "rejected", reason }));
  for (const id of [submitted, submitted + 1])
    expect((await snug.wait(id)).state).toBe("cancelled");
  await expect(snug.submit("true", { cwd, signal })).rejects.toBe(reason);
  expect(await home.json("ls")).toMatchObject([{ state: "running" }, {}, {}]);
});

test("mistakes and refusals are typed errors", async () => {
  const { snug, cwd } = await connected();
  await expect(snug.submit([], { cwd })).rejects.toBeInstanceOf(InputError);
  await expect(snug.submit("true", { cwd, memory: "9T" })).rejects.toBeInstanceOf(ApiError);
  await expect(snug.wait(99)).rejects.toMatchObject({ code: "not_found" });
  const failed = await snug.run("exit 4", { cwd });
  expect(failed).toMatchObject({ state: "failed", exit_code: 4 });
  await expect(snug.run("true", { cwd, after: [failed.id] })).rejects.toThrow("did not succeed");
  expect(() => connect({ server: "http://127.0.0.1:1", token: "" })).toThrow("needs a token");
});

test("a remote server gets stdin and named variables, but not the environment", async () => {
  const { home, url, tokens } = await listening();
  const snug = connect({ server: url, token: tokens.submit });
  onTestFinished(() => snug.close());
  const options = { cwd: home.dir, stdin: "in ", env: { GIVEN: "given" } };
  const run = await snug.run('cat; echo "$GIVEN ${VITEST-unset}"', options);
  expect(await text(snug.logs(run.id))).toBe("in given unset\n");
});

test("within a run, a child borrows the only CPU", async () => {
  const home = await Home.withServer("--cpus", "1");
  const child = '(await connect().run(["true"], { memory: "64M" }))';
  home.write("parent.mjs", `import { connect } from "${BUILT}"; console.log(${child}.parent);`);
  expect(await home.ok(["run", "--memory", "512M", "--", "node", "parent.mjs"])).toBe("1\n");
});
