import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { RunView } from "../../src/api/views.js";
import { stopLocal } from "../../src/client/local.js";
import { throwIfHalted } from "../../src/shell/connect.js";
import { sha256 } from "../../src/system/sha256.js";
import { shortcut } from "./shortcut.js";

export const SNUG = resolve(import.meta.dirname, "../../dist/cli/snug.cjs");

export interface CallOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string | Buffer;
}

/** A private snug home and project folder for one test. Its server and runs end with the test. */
export class Home {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snug-test-")));
  readonly dir = join(this.root, "work");
  readonly env: Record<string, string | undefined> = {
    PATH: `${join(this.root, "bin")}:${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: this.root,
    SNUG_HOME: join(this.root, "state"),
  };

  /** A test that runs beside others must give the `onTestFinished` of its own context. */
  constructor(
    onFinished = onTestFinished,
    private readonly script = SNUG,
  ) {
    mkdirSync(this.dir);
    mkdirSync(join(this.root, "bin"));
    symlinkSync(script, join(this.root, "bin/snug"));
    onFinished(async () => {
      await this.stopServer();
      rmSync(this.root, { recursive: true, force: true });
    });
  }

  static async withServer(...flags: string[]) {
    const home = new Home();
    await home.startServer(...flags);
    return home;
  }

  /** The server has a room of its own, so that the machine's load cannot matter. */
  startServer(...flags: string[]) {
    return this.ok(["server", "start", "--cpus", "2", "--memory", "2G", ...flags]);
  }

  /** As `snug server stop --cancel`, without the cost of a process. A failure is not the test's. */
  async stopServer() {
    await stopLocal(this.env.SNUG_HOME!, { cancel: true }, throwIfHalted).catch(() => {});
  }

  /** The Node processes that start from now on count time from this moment, at this speed. */
  setClock(nowMs: number, speed = 1) {
    this.env.CLOCK_SPEED = String(speed);
    this.env.NODE_OPTIONS = `--require "${join(import.meta.dirname, "clock.cjs")}"`;
    this.env.CLOCK_SHIFT_MS = String(nowMs - Date.now());
  }

  path(name: string) {
    return resolve(this.dir, name);
  }

  write(name: string, content: string | Buffer, mode = 0o644) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  /** Starts a program in the project folder. `done` has its status and output. */
  start(program: string, args: string[], options: CallOptions = {}) {
    const child = spawn(program, args, {
      cwd: options.cwd ?? this.dir,
      env: { ...this.env, ...options.env },
      stdio: [options.input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    });
    child.stdin?.on("error", () => {}).end(options.input);
    const output = { stdout: "", stderr: "" };
    child.stdout!.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr!.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    const done = new Promise<typeof output & { status: number | null; signal: string | null }>(
      (settle) => child.on("close", (status, signal) => settle({ status, signal, ...output })),
    );
    return { child, output, done };
  }

  startSnug(args: string[], options: CallOptions = {}) {
    return this.start(process.execPath, [this.script, ...args], options);
  }

  snug(args: string[], options: CallOptions = {}) {
    return this.startSnug(args, options).done;
  }

  /** Runs shell text in which `snug` is on the PATH. */
  shell(text: string, options: CallOptions = {}) {
    return this.start("bash", ["-c", text], options).done;
  }

  /** Runs snug, expects it to succeed, and returns its stdout. */
  async ok(args: string[], options: CallOptions = {}) {
    const result = await this.snug(args, options);
    expect(result.status, `snug ${args.join(" ")}: ${result.stderr}`).toBe(0);
    return result.stdout;
  }

  async json(...args: string[]) {
    return JSON.parse(await this.ok([...args, "--json"]));
  }

  async submit(...args: string[]) {
    return Number(await this.ok(["submit", ...args]));
  }

  /** As `snug show --json`, which for an ended run that is no plan's phase adds nothing to the API. */
  async show(id: number) {
    const run = await this.peek(id);
    const isPlain = run?.ended_at && !run.command.some((word) => word.startsWith("--plan-"));
    return isPlain ? run : this.json("show", String(id));
  }

  private async peek(id: number) {
    if (this.env.SNUG_SERVER || !this.env.SNUG_HOME) return null;
    return (await shortcut(this.env.SNUG_HOME, `/v1/runs/${id}`)) as RunView | null;
  }

  /** Waits until a run is in a state, and returns it. */
  async until(id: number, state: string) {
    let run;
    await this.poll(async () => {
      const seen = (await this.peek(id))?.state ?? state;
      return seen === state ? (run = await this.show(id)).state : seen;
    }).toBe(state);
    return run;
  }

  poll<Value>(read: () => Value) {
    return expect.poll(read);
  }

  /** Waits until a run has ended, and returns it. */
  async ended(id: number) {
    await this.snug(["wait", String(id)]);
    return this.show(id);
  }
}

/** Stands for output that is too large to diff, as `588895 bytes, sha256 b2bc7d3f8b65`. */
export function digest(content: string | Buffer) {
  return `${Buffer.byteLength(content)} bytes, sha256 ${sha256(content).slice(0, 12)}`;
}
