/** The API's limits on size, at their edges, against a real server with a capped heap. */
import { expect, it } from "vitest";
import { LIMITS } from "../../src/api/limits.js";
import { Home } from "../support/home.js";
import { call, submission } from "./support.js";

const HEAP_MIB = 384;
const CHUNKED = { "transfer-encoding": "chunked" };

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

async function cappedServer() {
  const home = new Home();
  const env = { NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}` };
  await home.ok(["server", "start", "--listen", "127.0.0.1:0", "--memory", "4G"], { env });
  await home.ok(["pause"]);
  const { url } = await home.json("server", "status");
  const { token } = await home.json("token", "create", "--role", "submit");
  /** The refusal's message, or else the status. */
  return async (path: string, body?: unknown, headers = {}) => {
    const method = body === undefined ? "GET" : "POST";
    const { status, message } = await call(`${url}/v1/${path}`, { method, token, body, headers });
    return message ?? status;
  };
}

it("takes what is at a limit, and refuses one more", async () => {
  const ask = await cappedServer();
  const padded = (bytes: number) => JSON.stringify(submission(["true"])).padEnd(bytes);
  const commands = (count: number) =>
    submission([], { commands: Array(count).fill({ argv: ["true"] }) });
  const measured = {
    job: "a",
    peak_memory_bytes: 1e8,
    mean_cpus: 1,
    runtime_ms: 1,
    input_bytes: 1,
  };
  const imported = (count: number) => ({
    project: "",
    runs: numbers(count).map((index) => ({ ...measured, fingerprint: String(index) })),
  });
  const edges: [limit: number, send: (size: number) => Promise<unknown>, words: RegExp][] = [
    [LIMITS.bodyBytes, (bytes) => ask("runs", padded(bytes), CHUNKED), /at most 32 MB/],
    [LIMITS.commandsPerSubmission, (count) => ask("runs", commands(count)), /^commands: .*10000/],
    [LIMITS.importedRunsPerCall, (count) => ask("import", imported(count)), /^runs: .*10000/],
    [LIMITS.idsPerCall, (count) => ask("cancel", { runs: Array(count).fill(1) }), /100000/],
    [LIMITS.listedRuns, (count) => ask(`runs?state=cancelled&limit=${count}`), /^limit: .*100000/],
  ];
  for (const [limit, send, words] of edges) {
    expect(await send(limit), String(words)).toBe(200);
    expect(await send(limit + 1)).toMatch(words);
  }

  const header = (bytes: number) => ask("ping", undefined, { padding: "x".repeat(bytes) });
  expect(await header(LIMITS.headerBytes - 500)).toBe(200);
  expect(await header(LIMITS.headerBytes)).toBe(431);
});

it("refuses a body of countless parts or faults, and lives on", async () => {
  const ask = await cappedServer();
  const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
  expect(await ask("runs", nested(LIMITS.bodyParts))).toMatch(/expected object/);
  for (const depth of [LIMITS.bodyParts + 1, LIMITS.bodyBytes / 2]) {
    expect(await ask("runs", nested(depth))).toMatch(/at most 500000 objects/);
  }

  const words = (word: unknown) => submission(Array(2_000_000).fill(word));
  expect(await ask("runs", words(1))).toMatch(/^commands\[0\]\.argv\[0\]: .*expected string/);
  expect(await ask("runs", words("\0"))).toMatch(/^commands\[0\]\.argv\[0\]: .*zero byte/);
  const env = Object.fromEntries(numbers(150_000).map((index) => [`v${index}`, 1]));
  expect(await ask("runs", submission(["true"], { env }))).toMatch(/^env/);

  // Brackets within a text are no parts.
  const commands = Array(10).fill({ argv: ["echo", '\\"{'.repeat(1000) + "[".repeat(100_000)] });
  expect(await ask("runs", submission([], { commands }))).toBe(200);
});
