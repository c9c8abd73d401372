import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { Home, SNUG } from "../support/home.js";
import { needRoot } from "../support/needs.js";
import { call, lastingLinkOf, linkOf } from "./support.js";

const NOBODY = 65_534;
const DATA_PATHS = ["overview", "search", "jobs", "workers", "plans", "changes", "runs/1/detail"];

test("data takes the key, a loopback host name and the page's own origin", async () => {
  const home = await Home.withServer();
  const { port, bearer, key } = await linkOf(home);
  for (const path of DATA_PATHS) expect((await call(port, `/v1/${path}`)).status).toBe(401);
  const statusWith = async (headers, path = "/v1/overview") =>
    (await call(port, path, { ...bearer, ...headers })).status;

  expect(await statusWith({})).toBe(200);
  expect(await statusWith({ host: "localhost:9000", origin: "http://localhost:9000" })).toBe(200);
  expect(await statusWith({ authorization: `Bearer ${key.slice(1)}` })).toBe(401);
  for (const host of [`other.example:${port}`, "localhost.other.example", "127.0.0.1@other"]) {
    expect([await statusWith({ host }), await statusWith({ host }, "/")]).toEqual([403, 403]);
  }
  for (const origin of ["http://other.example", `http://127.0.0.1:${port + 1}`, "null"]) {
    expect(await statusWith({ origin })).toBe(403);
  }
  expect(await statusWith({ "sec-fetch-site": "same-site" })).toBe(403);
  expect(await statusWith({}, "/../cli/snug.cjs")).toBe(404);

  const { headers } = await call(port, "/");
  expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  expect(headers["referrer-policy"]).toBe("no-referrer");
  expect(readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8")).not.toContain(key);
});

test("a read-only link changes nothing, and no link submits or reads an environment", async () => {
  const home = await Home.withServer();
  const id = await home.submit("--", "sleep", "80");
  const { port, bearer: reader } = await linkOf(home, "--read-only");
  const { bearer: steerer } = await linkOf(home);
  expect((await call(port, `/v1/runs/${id}/detail`, reader)).status).toBe(200);
  for (const path of ["cancel", "retry", "search/retry", "runs/pause", "runs/resume", "update"]) {
    expect((await call(port, `/v1/${path}`, reader, { runs: [id] })).status).toBe(403);
  }
  for (const path of ["runs", "pause", "stop", "forget", "tokens", "dashboard", "workers/steer"]) {
    expect((await call(port, `/v1/${path}`, steerer, {})).status).toBe(404);
  }
  expect((await call(port, `/v1/runs/${id}?env=true`, steerer)).status).toBe(404);
  expect(await home.show(id)).toMatchObject({ state: "running", paused_by_hand: false });
});

test.runIf(needRoot("act as another user"))("another user cannot get the key", async () => {
  const home = await Home.withServer();
  await linkOf(home);
  chmodSync(home.root, 0o755);
  const path = join(home.env.SNUG_HOME!, "dashboard.json");
  const theirs = spawnSync("cat", [path], { uid: NOBODY, gid: NOBODY, encoding: "utf8" });
  expect(theirs.stderr).toContain("Permission denied");
});

test("links last through a restart, and end with --close or a new port", async () => {
  const home = await Home.withServer();
  const first = await lastingLinkOf(home);
  await home.ok(["server", "stop"]);
  expect((await linkOf(home)).url).toBe(first.url);

  await home.ok(["ui", "--close"]);
  await expect(call(first.port, "/")).rejects.toThrow("ECONNREFUSED");
  const second = await linkOf(home, "--port", String(first.port));
  expect((await call(second.port, "/v1/overview", first.bearer)).status).toBe(401);

  const other = await Home.withServer();
  const clash = await other.snug(["ui", "--no-open", "--port", String(first.port)]);
  expect(clash.stderr).toContain(`--port ${first.port}: address already in use`);
});

test("the bundle is under 250 kB gzipped, and its licences are listed", () => {
  const dist = join(SNUG, "../..");
  const files = readdirSync(join(dist, "web")).map((name) => readFileSync(join(dist, "web", name)));
  expect(files.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0)).toBeLessThan(250_000);
  const licences = readFileSync(join(dist, "THIRD-PARTY-LICENSES.txt"), "utf8");
  expect(licences).toMatch(/^preact \d[^]*^uplot \d/m);
});
