import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ENDPOINTS } from "../../src/server/http/route.js";
import { call, collect, listening, remoteClient, submission } from "./support.js";

const ALL = ["worker", "submit", "read"];
const LOOK = ["submit", "read"];

/** Written out, so that a new route or a changed role fails until someone has thought about it. */
const ALLOWED: Record<string, string[]> = {
  "GET /v1/ping": ALL,
  "GET /v1/openapi.json": ALL,
  "GET /v1/status": LOOK,
  "GET /v1/runs": LOOK,
  "GET /v1/runs/:id": LOOK,
  "GET /v1/runs/:id/why": LOOK,
  "GET /v1/runs/:id/log": LOOK,
  "GET /v1/runs/:id/log/tail": LOOK,
  "GET /v1/ended": LOOK,
  "POST /v1/watch": LOOK,
  "GET /v1/jobs": LOOK,
  "GET /v1/job": LOOK,
  "POST /v1/job/size": LOOK,
  "GET /v1/job/pruned": LOOK,
  "GET /v1/batches/:id": LOOK,
  "GET /v1/queues": LOOK,
  "GET /v1/workers": LOOK,
  "GET /v1/overview": LOOK,
  "GET /v1/job/resources": LOOK,
  "GET /v1/search": LOOK,
  "GET /v1/search/counts": LOOK,
  "POST /v1/search/retry": ["submit"],
  "GET /v1/runs/:id/detail": LOOK,
  "GET /v1/capacity": LOOK,
  "GET /v1/plans": LOOK,
  "GET /v1/changes": LOOK,
  "GET /v1/schedules": LOOK,
  "GET /v1/metrics": LOOK,
  "POST /v1/runs": ["submit"],
  "POST /v1/runs/check": ["submit"],
  "POST /v1/stdin": ["submit"],
  "POST /v1/cancel": ["submit"],
  "POST /v1/retry": ["submit"],
  "POST /v1/update": ["submit"],
  "GET /v1/waiting": ["submit", "read"],
  "GET /v1/batches": ["submit", "read"],
  "POST /v1/signal": ["submit"],
  "POST /v1/runs/pause": ["submit"],
  "POST /v1/runs/resume": ["submit"],
  "POST /v1/hold": ["submit"],
  "POST /v1/release": ["submit"],
  "POST /v1/forget": ["submit"],
  "POST /v1/import": ["submit"],
  "POST /v1/schedules": ["submit"],
  "POST /v1/schedules/remove": ["submit"],
  "POST /v1/fill": ["submit"],
  "POST /v1/worker/connect": ["worker"],
  "POST /v1/worker/report": ["worker"],
  "POST /v1/worker/log": ["worker"],
  "GET /v1/worker/stdin": ["worker"],
  "POST /v1/workers/steer": [],
  "POST /v1/dashboard": [],
  "POST /v1/dashboard/close": [],
  "POST /v1/pause": [],
  "POST /v1/backup": [],
  "POST /v1/prune": [],
  "POST /v1/stop": [],
  "GET /v1/tokens": [],
  "POST /v1/tokens": [],
  "POST /v1/tokens/revoke": [],
};

it("lets each role call its routes and no others, and nobody without a live token", async () => {
  const { owner, url, tokens } = await listening();
  const revoked = (await owner.createToken({ role: "submit" })).token;
  await owner.revokeToken(revoked);
  const strangers = { none: undefined, revoked, unknown: `${tokens.submit}0` };

  const admitted: Record<string, string[]> = {};
  for (const { method, path } of ENDPOINTS) {
    // The unknown key has a call that is let in refused as invalid, before it can do anything.
    const target = `${url}${path.replace(/:\w+/g, "1")}?unknown=1`;
    const body = method === "POST" ? { unknown: 1 } : undefined;
    for (const [who, token] of Object.entries(strangers)) {
      expect((await call(target, { method, token, body })).status, `${who}: ${path}`).toBe(401);
    }
    admitted[`${method} ${path}`] = [];
    for (const role of ALL) {
      const { status } = await call(target, { method, token: tokens[role], body });
      expect([200, 400, 403], `${role}: ${path}`).toContain(status);
      if (status !== 403) admitted[`${method} ${path}`].push(role);
    }
  }
  expect(admitted).toEqual(ALLOWED);
});

it("lets a read token look, but change nothing and see no environment", async () => {
  const { home, owner, url, tokens } = await listening();
  const { first_id: id } = await owner.submit(
    submission(["/bin/echo", "hi"], { env: { SECRET: "s3cret" }, extra_env: { MORE: "s3cret" } }),
  );
  const read = (path: string, body?) =>
    call(url + path, { method: body ? "POST" : "GET", token: tokens.read, body });

  const watched = await read("/v1/watch", { all: true });
  expect(watched.text).toContain('"succeeded"');
  expect(watched.text + (await read(`/v1/runs/${id}`)).text).not.toContain("s3cret");
  expect((await read(`/v1/runs/${id}/log?attempt=1&stream=stdout`)).text).toBe("hi\n");
  const refused = [
    await read(`/v1/runs/${id}?env=true`),
    await read(`/v1/runs/${id}/log?attempt=1&stream=stdout&whole=true`),
    await read("/v1/watch", { runs: [id], attach: true }),
    await read("/v1/watch", { all: true, from_run: id }),
  ];
  expect(refused.map(({ status }) => status)).toEqual([403, 403, 403, 403]);

  // The owner's next `wait --all` still has the run to report, and the one after that does not.
  const total = async () => (await collect(owner.watch({ all: true })))[0].total;
  expect([await total(), await total()]).toEqual([1, 0]);
  expect(readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8")).not.toContain(tokens.read);
});

it("ends a revoked token's open streams", async () => {
  const { owner, address, tokens } = await listening();
  const { first_id: id } = await owner.submit(submission(["/bin/sleep", "600"]));
  const events = remoteClient([address], tokens.read).watch({ runs: [id] });
  await events.next();
  await owner.revokeToken(tokens.read);
  await expect(collect(events)).rejects.toThrow("was revoked");
});

it("makes, lists and revokes tokens, stores only hashes, and keeps them through a restart", async () => {
  const { home, url } = await listening();
  const made = await home.snug(["token", "create", "--role", "worker", "--name", "rack"]);
  const token = made.stdout.trimEnd();
  expect(token).toMatch(/^snug_\w+$/);
  expect(made.stderr).toContain(`snug worker --server ${url} --token ${token}`);
  expect(
    (await home.snug(["token", "create", "--role", "read", "--name", "rack"])).stderr,
  ).toContain("already");
  expect((await home.snug(["token", "create", "--role", "wroker"])).stderr).toContain("worker");
  expect((await home.snug(["token", "revoke", "rck"])).stderr).toContain("rack");
  await home.ok(["token", "revoke", "rack"]);

  await home.ok(["server", "stop"]);
  const stored = readFileSync(join(home.env.SNUG_HOME!, "snug.db"), "latin1");
  expect(stored).not.toContain(token.split("_")[2]);
  expect((await home.json("token", "ls")).at(-1)).toMatchObject({
    name: "rack",
    revoked_at: expect.any(String),
  });
});
