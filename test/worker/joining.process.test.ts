import { hostname } from "node:os";
import { describe, expect, it } from "vitest";
import { Fleet, history } from "../support/fleet.js";
import { Home } from "../support/home.js";
import { HELLO, scripted, success } from "../support/scripted-worker.js";

describe("snug worker", () => {
  it.each([
    [[], "give --server"],
    [["--server", "http://127.0.0.1:1"], "give --token"],
    [["--server", "http://127.0.0.1:1", "--token-file", "none"], "no such file"],
    [["--name", "../up"], "a worker's name is"],
    [["--label", "id=x"], "set it with --name"],
    [["--label", "os=a|b"], "no alternatives"],
  ])("refuses %j in one line", async (flags, cause) => {
    const { status, stderr } = await new Home().snug(["worker", ...flags]);
    expect(status).toBe(2);
    expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(cause)]);
  });

  it("is refused a name that is in use", async () => {
    const fleet = await Fleet.start();
    await fleet.join("a");
    const [sameFolder, elsewhere, embedded] = await Promise.all([
      fleet.spawn("a").done,
      fleet.spawn("a", [], { SNUG_HOME: fleet.home.path("other") }).done,
      fleet.spawn(hostname()).done,
    ]);
    expect(sameFolder.stderr).toContain("already running here");
    expect([elsewhere.status, elsewhere.stderr]).toEqual([1, expect.stringContaining("connected")]);
    expect(embedded.stderr).toContain("the server's own worker");
    expect(history(await fleet.ended(await fleet.submit("true")))).toEqual(["a:succeeded"]);
  });

  it("kills its commands and exits when its token is revoked", async () => {
    const fleet = await Fleet.start("--lease", "3s");
    const tokenFile = fleet.home.write("token", `${fleet.token}\n`);
    const worker = await fleet.join("a", ["--token-file", tokenFile], { SNUG_TOKEN: undefined });
    const id = await fleet.submit(`echo $$; ${fleet.latch().wait}`);
    await expect.poll(() => fleet.stdout(id).catch(() => "")).toContain("\n");
    await fleet.home.ok(["token", "revoke", fleet.token]);

    const { status, stderr } = await worker.done;
    expect([status, stderr]).toEqual([1, expect.stringContaining("was revoked")]);
    const pid = Number(await fleet.stdout(id));
    expect(() => process.kill(pid, 0)).toThrow("ESRCH");
    await expect.poll(async () => history(await fleet.client.run(id))).toEqual(["a:lost"]);
  });
});

describe("the server", () => {
  it("ignores unknown keys, and names a protocol that it cannot serve", async () => {
    const fleet = await Fleet.start();
    await expect(scripted(fleet, { protocol: 0, room: 1 })).rejects.toThrow("upgrade the worker");
    await expect(scripted(fleet, { protocol: 99 })).rejects.toThrow("upgrade the server");
    await scripted(fleet, { novelty: true, room: { ...HELLO.room, novelty: true } });
    expect((await fleet.worker("scripted")).state).toBe("ready");
  });

  it("serves the previous protocol, and fails a run whose files that would pass over", async () => {
    const fleet = await Fleet.start();
    const old = await scripted(fleet, { protocol: 1 });
    const run = await fleet.submit("true", {}, { commands: [{ argv: ["true"], stdout: "/out" }] });
    await expect.poll(async () => (await fleet.client.run(run)).state).toBe("failed");
    expect((await fleet.client.run(run)).message).toContain("scripted is too old for --stdout");
    const plain = await fleet.submit("true");
    await expect.poll(async () => (await old.next()).launch?.id.run).toBe(plain);
    const signal = { runs: [plain], signal: "SIGUSR1", to: "all" } as const;
    const { skipped } = await fleet.client.call("POST /v1/signal", signal);
    expect(skipped).toEqual([{ id: plain, why: expect.stringContaining("too old for signals") }]);
    await old.session.report({ ended: [success(plain, 0, 0)], samples: [] });
    await expect.poll(async () => (await fleet.client.run(plain)).state).toBe("succeeded");
  });

  it("takes a token's word only on its own sessions and attempts", async () => {
    const fleet = await Fleet.start();
    const owner = await scripted(fleet);
    const run = await fleet.submit("true", {}, { env: { SECRET: "s" } });
    expect((await owner.next()).launch.env).toBeNull();

    const otherToken = await fleet.newToken();
    const other = await scripted(fleet, { name: "other" }, otherToken);
    const news = { ended: [success(run, 0, 0)], samples: [] };
    const place = { run, number: 1, stream: "stdout", offset: 0, ended: true } as const;
    await other.session.report(news);
    expect(await other.next()).toMatchObject({ order: "forget" });
    expect((await other.session.sendLog(place, Buffer.from("x"))).next).toBeNull();
    other.session.id = owner.session.id;
    await expect(other.session.report(news)).rejects.toThrow("no such session");
    expect(history(await fleet.client.run(run))).toEqual(["scripted:null"]);

    owner.session.close(null);
    await expect.poll(async () => (await fleet.worker("scripted")).state).toBe("away");
    await expect(scripted(fleet, { folder: "new" }, otherToken)).rejects.toThrow("lease lapses");
    await scripted(fleet, { boot: "the next" });
    const { attempts } = await fleet.client.run(run);
    expect(attempts[0]).toMatchObject({ outcome: "lost", message: "the machine restarted" });
    await fleet.client.cancel({ runs: [run] });
    await scripted(fleet, { boot: "the next" });
    expect((await fleet.ended(run)).state).toBe("cancelled");
  });

  it("keeps an attempt's times within its own, whatever the worker's clock says", async () => {
    const fleet = await Fleet.start();
    const worker = await scripted(fleet);
    const id = await fleet.submit("true");
    await worker.next();
    await worker.session.report({ ended: [success(id, 0, 4e12)], samples: [] });
    const { submitted_at, ended_at, attempts } = await fleet.ended(id);
    const times = [submitted_at, attempts[0].started_at, ended_at, new Date().toISOString()];
    expect(times).toEqual(times.toSorted());
  });
});
