import { describe, expect, it } from "vitest";
import { hogPath } from "../support/hog.js";
import { Home } from "../support/home.js";
import { appears, linesOf, outcomes, until } from "./support.js";

describe("the queue", () => {
  it("starts a run that needs every CPU against a stream of small ones", async () => {
    const home = await Home.withServer();
    await home.submit("--job", "small", "-c", `${until("go")}; echo first >> order`);
    const large = await home.submit("--cpus", "2", "-c", "echo large >> order");
    await home.ok(["map", "--detach", "--job", "small", "-c", "echo {} >> order", ":::", "a", "b"]);
    expect(await home.ok(["why", String(large)])).toMatch(
      /needs 2 CPUs; .* has 1 CPU free and is held for it/,
    );
    expect((await home.json("why", "3")).reason).toMatchObject({
      kind: "reserved",
      for_run: large,
    });
    home.write("go", "");
    await home.ok(["wait", "--all"]);
    expect(linesOf(home, "order").slice(0, 2)).toEqual(["first", "large"]);
  });

  it("holds a job to --max-running, retries included, while other jobs go on", async () => {
    const home = await Home.withServer("--cpus", "4");
    const script = `echo + >> log; ${until("go")}; sleep 0.02; echo - >> log; [ $SNUG_ATTEMPT = 2 ]`;
    const flags = ["--job", "download", "--max-running", "2", "--retries", "1", "-c", script];
    for (let index = 0; index < 20; index += 1) await home.submit(...flags);
    expect(await home.ok(["why", "20"])).toContain(
      "its job has 2 running, and --max-running or -j allows 2",
    );
    expect(await home.ok(["run", "--", "echo", "other"])).toBe("other\n");
    home.write("go", "");
    await home.ok(["wait", "--all"]);
    let running = 0;
    const counts = linesOf(home, "log").map((sign) => (running += sign === "+" ? 1 : -1));
    expect([counts.length, Math.max(...counts)]).toEqual([80, 2]);
  });

  it("refuses at once what could never start", async () => {
    const home = await Home.withServer();
    const refused = await home.snug(["run", "--memory", "12G", "--", "true"]);
    expect(refused.status).toBe(125);
    expect(refused.stderr).toMatch(/needs 12 GB; the largest worker, .*, has 2 GB in all/);
    expect(await home.json("ls")).toEqual([]);
  });

  it("runs more than it holds in memory, each once", async () => {
    const home = await Home.withServer();
    const values = Array.from({ length: 1500 }, (_, index) => String(index));
    const output = await home.ok(["map", "--", "echo"], { input: values.join("\n") });
    expect(output.trimEnd().split("\n").sort()).toEqual(values.sort());
  });

  it("returns the first run for a repeated key, however the calls race", async () => {
    const home = await Home.withServer();
    const ids = await Promise.all([1, 2, 3, 4].map(() => home.submit("--key", "k", "--", "true")));
    expect(ids).toEqual([1, 1, 1, 1]);
  });
});

describe("dependencies", () => {
  it("go on when the failed run at their head is mended and retried", async () => {
    const home = await Home.withServer();
    const a = await home.submit("--", "test", "-e", "mended");
    const b = await home.submit("--after", String(a), "-c", "echo b >> order");
    const c = await home.submit("--after", String(b), "-c", "echo c >> order");
    const blocked = await home.snug(["wait", String(c)]);
    expect([blocked.status, (await home.show(c)).state]).toEqual([1, "waiting"]);
    expect(await home.ok(["why", String(b)])).toContain(`comes after run ${a}, which failed`);
    home.write("mended", "");
    await home.ok(["retry", String(a)]);
    await home.ok(["wait", String(c)]);
    expect(linesOf(home, "order")).toEqual(["b", "c"]);
  });

  it("stay blocked, and nothing is learned, after a kill that exit 0 hides", async () => {
    const home = await Home.withServer();
    const script = `${hogPath()} 300 20000 | cat > out; true`;
    const a = await home.submit("--job", "pipe", "--memory", "50M", "-c", script);
    const b = await home.submit("--after", String(a), "--", "true");
    expect(outcomes(await home.ended(a))).toEqual(["out_of_memory"]);
    expect((await home.show(b)).state).toBe("waiting");
    expect((await home.json("config", "show", "pipe")).learned.runs).toBe(0);
  });
});

describe("a retry with a new request", () => {
  it("changes no run if one of them could never start", async () => {
    const home = await Home.withServer();
    await home.ended(await home.submit("--", "false"));
    await home.submit("--wait-for-worker", "--memory", "9G", "--", "true");
    await home.ok(["cancel", "2"]);
    const refused = await home.snug(["retry", "1", "2", "--cpus", "1"]);
    expect(refused.stderr).toContain("run 2 could never start: it needs 9 GB");
    expect(await home.show(1)).toMatchObject({ state: "failed", attempts: [{ number: 1 }] });
  });

  it("becomes the job's request", async () => {
    const home = await Home.withServer();
    await home.ended(await home.submit("--memory", "20M", "--", "false"));
    await home.ok(["retry", "1", "--memory", "100M"]);
    expect(await home.json("jobs")).toMatchObject([{ memory: "100M" }]);
  });
});

describe("wait --all", () => {
  it("reports a failure from before the call, once", async () => {
    const home = await Home.withServer();
    await home.until(await home.submit("--", "false"), "failed");
    expect((await home.snug(["wait", "--all"])).status).toBe(1);
    await home.submit("--", "true");
    await home.ok(["wait", "--all"]);
  });

  it("reports a retried run again, and not the runs around it", async () => {
    const home = await Home.withServer();
    const [retried] = [await home.submit("--", "false"), await home.submit("--", "false")];
    await home.snug(["wait", "--all"]);
    await home.ok(["retry", String(retried)]);
    await home.ended(retried);
    const { status, stdout } = await home.snug(["wait", "--all", "--json"]);
    expect([status, JSON.parse(stdout).map((run) => run.id)]).toEqual([1, [retried]]);
    await home.ok(["wait", "--all"]);
  });
});

describe("a run that calls snug", () => {
  it("does not deadlock on one CPU, however it waits", async () => {
    const home = await Home.withServer("--cpus", "1");
    const script = `snug run -c 'snug map -- echo ::: deep' && snug wait $(snug submit -- true)`;
    expect(await home.ok(["run", "-c", script])).toBe("deep\n");
  });

  it("takes its child with it when it is killed", async () => {
    const home = await Home.withServer();
    const parent = await home.submit(
      "-c",
      `echo $$ > pid; exec snug run -c 'touch began; sleep 200'`,
    );
    await appears(home, "began");
    process.kill(Number(linesOf(home, "pid")[0]), "SIGKILL");
    expect((await home.until(parent + 1, "cancelled")).message).toContain(`run ${parent}`);
  });

  it("is told when its child cannot fit beside it", async () => {
    const home = await Home.withServer();
    const result = await home.snug([
      "run",
      "--memory",
      "1500M",
      "-c",
      "snug run --memory 1G -- true",
    ]);
    expect(result.status).toBe(125);
    expect(result.stderr).toContain("cannot fit beside the runs that wait for it");
  });
});

describe("labels", () => {
  it("make a queue, and a run falls back or expires when none serves it", async () => {
    const home = await Home.withServer("--cpus", "1");
    const refused = await home.snug(["submit", "--on", "gpu=h100", "--", "true"]);
    expect(refused.stderr).toContain("gpu=h100 rules out 1");
    await home.ok(["run", "--on", "os=amiga", "--fallback", "1h:os=linux", "--", "true"]);

    const late = await home.submit("--on", "gpu=h100", "--wait-for-worker", "--", "true");
    const queue = (await home.json("queues"))[0];
    expect(queue).toMatchObject({ labels: { gpu: ["h100"] }, waiting: 1, workers: 0 });
    expect(await home.ok(["why", String(late)])).toContain("lacks gpu=h100");
    const expiring = [
      "--on",
      "a=1",
      "--fallback",
      "100ms:a=2",
      "--expire",
      "300ms",
      "--wait-for-worker",
    ];
    const expired = await home.ended(await home.submit(...expiring, "--", "true"));
    expect(expired).toMatchObject({
      state: "failed",
      message: "expired: it did not start within 300ms",
    });
  });
});

it("cancels a run whose client died, under --cancel-on-disconnect", async () => {
  const home = await Home.withServer();
  const client = home.startSnug(["run", "--cancel-on-disconnect", "-c", "touch began; sleep 200"]);
  await appears(home, "began");
  client.child.kill("SIGKILL");
  expect((await home.ended(1)).message).toBe("its client had gone");
});
