/** The keeper's protocol, against a keeper built with AddressSanitizer and UndefinedBehaviorSanitizer. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Random } from "../simulation/random.js";
import { need } from "../support/needs.js";
import { encode, fuzzedRequests, soundFields } from "./keeper-requests.js";
import { SCALE, SEED } from "./mutate.js";

const NATIVE = resolve(import.meta.dirname, "../../native");
const FLAGS = ["-std=gnu11", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
const ROUNDS = Array.from({ length: 4 * SCALE }, (_, round) => round);
const KEEPERS_PER_ROUND = 30;
const REFUSED = 125;

const root = mkdtempSync(join(tmpdir(), "snug-fuzz-"));
const keeper = join(root, "keeper");
afterAll(() => rmSync(root, { recursive: true }));

describe.runIf(need(hasSanitizers(), "install the package gcc"))("a sanitized keeper", () => {
  beforeAll(() => {
    const sources = readdirSync(NATIVE).filter((name) => name.endsWith(".c"));
    const built = spawnSync("cc", [...FLAGS, "-o", keeper, ...sources], { cwd: NATIVE });
    expect(built.status, String(built.stderr)).toBe(0);
  });

  test("runs a sound request", async () => {
    const { status, events } = await serve((folder) => [encode(soundFields(folder, 0))]);
    expect(status).toBe(0);
    expect(events).toMatchObject([{ event: "ended", exitCode: 0, stdoutBytes: 6 }]);
  });

  test.each(ROUNDS)("answers or refuses damaged requests cleanly, round %i", async (round) => {
    const random = new Random(SEED * 1000 + round);
    const seen = new Set<string>();
    for (let number = 0; number < KEEPERS_PER_ROUND; number++) {
      const { status, stderr, events } = await serve((folder) => fuzzedRequests(random, folder));
      const place = `keeper ${number} with SNUG_SEED=${SEED}`;
      expect(stderr, place).toMatch(status === REFUSED ? /^snug-keeper: [^\n]+\n$/ : /^$/);
      expect([0, REFUSED], place).toContain(status);
      for (const { event, failedStep } of events) seen.add(failedStep ?? event);
      if (status === REFUSED) seen.add("refused");
    }
    expect([...seen]).toEqual(expect.arrayContaining(["ended", "unclaimed", "refused"]));
  });
});

/** Feeds one keeper, in a folder of its own. Its input stays open, or it would start nothing. */
async function serve(requestsFor: (folder: string) => string[]) {
  const folder = join(root, "served");
  mkdirSync(folder);
  // The leak checker needs ptrace, which containers often forbid.
  const child = spawn(keeper, ["serve"], { cwd: folder, env: { ASAN_OPTIONS: "detect_leaks=0" } });
  const events: { event: string; failedStep?: string }[] = [];
  let stderr = "";
  createInterface(child.stdout).on("line", (line) => events.push(JSON.parse(line)));
  child.stderr.on("data", (text) => (stderr += text));
  child.stdin.on("error", () => {}).write(`${requestsFor(folder).join("")}quit=\0`);
  const [status] = await once(child, "close");
  // Only `rm` can remove paths longer than the system's limit.
  spawnSync("rm", ["-rf", folder]);
  return { status, stderr, events };
}

function hasSanitizers() {
  writeFileSync(join(root, "probe.c"), "int main(void) { return 0; }");
  return spawnSync("cc", [...FLAGS, "-o", "probe", "probe.c"], { cwd: root }).status === 0;
}
