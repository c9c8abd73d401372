/** The API's limits that take minutes or gigabytes to reach, set lower for the server's real parts. */
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { connect } from "node:net";
import { Readable } from "node:stream";
import { expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { LIMITS } from "../../src/api/limits.js";
import { Tokens } from "../../src/server/access/tokens.js";
import { readBody } from "../../src/server/http/input.js";
import { listenOnPort } from "../../src/server/http/listen.js";
import { stdinFolder, storeStdin } from "../../src/server/submit/stdin.js";
import { Home } from "../support/home.js";

vi.mock("../../src/api/limits.js", async (original) => {
  const { LIMITS } = await original<typeof import("../../src/api/limits.js")>();
  const times = { headersMs: 400, bodyMs: 200, idleConnectionMs: 200 };
  return { LIMITS: { ...LIMITS, ...times, connections: 3, tokens: 3, storedStdinBytes: 2048 } };
});

const HEAD = "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n";

/** Headers are timed only where asked, as a busy machine could otherwise end any connection early. */
async function port({ timesHeaders = false } = {}) {
  const { http } = await listenOnPort({ host: "127.0.0.1", port: 0, tls: null }, (call, answer) => {
    readBody(z.unknown(), call, { timed: true }).then(
      () => answer.end(),
      () => answer.destroy(),
    );
  });
  if (!timesHeaders) http.headersTimeout = 0;
  onTestFinished(() => http.close().closeAllConnections());
  const open = () => connect((http.address() as AddressInfo).port, "127.0.0.1");
  return { http, open };
}

it.each([
  ["headers that never end", HEAD.slice(0, -2), /^HTTP\/1.1 408/],
  ["a body that never ends", `${HEAD}{`, /^$/],
  ["a connection left idle", `${HEAD}{}`, /^HTTP\/1.1 200/],
])("hangs up on %s", async (_, text, answer) => {
  const socket = (await port({ timesHeaders: !text.startsWith(HEAD) })).open();
  socket.write(text);
  expect((await socket.toArray()).join("")).toMatch(answer);
});

it("closes a connection past the limit", async () => {
  const { http, open } = await port();
  for (let count = 0; count < LIMITS.connections; count += 1) {
    open();
    await once(http, "connection");
  }
  expect(await open().toArray()).toEqual([]);
});

it("stores input up to the limit, and keeps nothing of a longer one", async () => {
  const parts = { home: new Home().dir, disk: { admit: () => {} } };
  const store = (bytes: number) => storeStdin(parts, Readable.from([Buffer.alloc(bytes)]));
  expect(statSync((await store(LIMITS.storedStdinBytes)).path).size).toBe(LIMITS.storedStdinBytes);
  await expect(store(LIMITS.storedStdinBytes + 1)).rejects.toThrow("stores at most 2 KB");
  expect(readdirSync(stdinFolder(parts.home))).toHaveLength(1);
});

it("makes tokens up to the limit, and counts no revoked one", async () => {
  const tokens = await Tokens.load({ all: async () => [], add: vi.fn(), revoke: vi.fn() });
  const create = () => tokens.create({ role: "read" });
  for (let count = 0; count < LIMITS.tokens; count += 1) await create();
  await expect(create()).rejects.toThrow("there are 3 tokens already");
  await tokens.revoke(tokens.list()[0].id);
  expect(await create()).toMatchObject({ role: "read", revoked_at: null });
});
