import { once } from "node:events";
import { connect } from "node:net";
import { expect, it } from "vitest";
import { LIMITS } from "../../src/api/limits.js";
import { call, listening, submission } from "./support.js";

const good = submission(["true"]);

const BAD_BODIES: [body: unknown, cause: string][] = [
  ["{", "the body is not JSON"],
  [Buffer.from([0x22, 0xff, 0x22]), "the body is not JSON"],
  ["[]", "expected object"],
  ["null", "expected object"],
  [{ ...good, comands: [] }, 'unknown key "comands"; did you mean "commands"?'],
  [{ ...good, options: { memroy: "1G" } }, 'options: unknown key "memroy"; did you mean "memory"?'],
  [
    { ...good, commands: [{ args: ["x"] }] },
    'commands[0]: unknown key "args"; did you mean "argv"?',
  ],
  [{ ...good, commands: [] }, "commands: "],
  [{ ...good, commands: Array(LIMITS.commandsPerSubmission + 1).fill({ argv: ["x"] }) }, "10000"],
  [submission(["a\0b"]), "commands[0].argv[0]: must not hold a zero byte"],
  [submission(["\ud800"]), "must be valid Unicode"],
  [{ ...good, cwd: "here" }, "cwd: must be an absolute path"],
  [{ ...good, options: { memory: "4" } }, "give a unit"],
  [{ ...good, options: { priority: 0.5 } }, "options.priority: "],
];

it("refuses a bad body with one line that names the cause, and stores nothing", async () => {
  const { owner, url, tokens } = await listening();
  const post = (body, headers = {}) =>
    call(`${url}/v1/runs`, { method: "POST", token: tokens.submit, body, headers });
  for (const [body, cause] of BAD_BODIES) {
    const { status, message } = await post(body);
    expect({ status, message }).toEqual({ status: 400, message: expect.stringContaining(cause) });
    expect(message).not.toContain("\n");
  }
  const oversized = await post(undefined, { "content-length": LIMITS.bodyBytes + 1 });
  expect(oversized.message).toBe("a body may be at most 32 MB");
  expect(await owner.runs()).toEqual([]);
});

it("says when it cannot serve a version, a prefix or a path", async () => {
  const { url, tokens } = await listening();
  const token = tokens.read;
  const as = (version: string) =>
    call(`${url}/v1/runs`, { token, headers: { "snug-version": version } });
  expect(await as("99.0.0")).toMatchObject({
    status: 426,
    message: expect.stringContaining("older than the caller"),
  });
  expect((await as("0.0.1")).status).toBe(200);
  const prefix = await call(`${url}/v2/runs`, { token });
  expect([prefix.status, prefix.message]).toEqual([
    426,
    expect.stringContaining("/v1 and not /v2"),
  ]);
  expect((await call(`${url}/v1/rnus`, { token })).status).toBe(404);
  const headers = { padding: "x".repeat(LIMITS.headerBytes) };
  expect((await call(`${url}/v1/ping`, { token, headers })).status).toBe(431);
});

it("refuses a stranger and hangs up without waiting for the body", async () => {
  const { url } = await listening();
  const socket = connect(Number(new URL(url).port), "127.0.0.1").setEncoding("utf8");
  let answer = "";
  socket.on("data", (text) => (answer += text));
  socket.write("POST /v1/runs HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n");
  await once(socket, "close");
  expect(answer).toMatch(/^HTTP\/1.1 401/);
});
