import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import {
  closeSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readdirSync,
  realpathSync,
  rmSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../../src/client/errors.js";
import { connectLocal } from "../../src/client/local.js";
import { readClaim } from "../../src/runner/keepers/claim.js";
import { orNull } from "../../src/system/system-error.js";
import { freePort } from "../support/ports.js";

const PROJECT = resolve(import.meta.dirname, "../..");
/** Two hungry runs fit only while their peaks do not coincide. */
const ROOM = ["--cpus", "2", "--memory", "256M"];
const STOP_WAIT_MS = 30_000;

export const WORKERS = ["w1", "w2"];
export const LEASE_MS = 5000;

/** A real server and two real workers on loopback, all inside one temporary folder. */
export class Site {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "snug-soak-")));
  /** It holds the server's home, and is a small filesystem of its own if `mounted`. */
  readonly disk = join(this.root, "disk");
  readonly home = join(this.disk, "home");
  readonly workerHomes = WORKERS.map((name) => join(this.root, "machines/workers", name));
  /** The home in which each process keeps its claims, by its name. */
  readonly homes = new Map([
    ["server", this.home],
    ...WORKERS.map((name, index) => [name, this.workerHomes[index]!] as const),
  ]);
  /** A copy of the build, by whose path the site's keepers are told from any others. */
  readonly program = join(this.root, "snug");
  /** Every command writes its attempt's id here as it begins. */
  readonly ledger = join(this.root, "ledger");
  readonly client = connectLocal({
    home: this.home,
    serverCommand: () => Promise.reject(new Error("the server is down")),
  });
  readonly processes = new Map<string, ChildProcess>();
  /** The processes that ended without being told to. */
  readonly deaths: string[] = [];
  mounted = false;
  private address = "";
  private token = "";

  /** `over` ends every wait. */
  constructor(readonly over: AbortSignal) {
    mkdirSync(this.disk);
    for (const name of ["dist", "package.json"]) {
      cpSync(join(PROJECT, name), join(this.program, name), { recursive: true });
    }
  }

  /** Needs root. */
  mount(megabytes: number) {
    execFileSync("mount", ["-t", "tmpfs", "-o", `size=${megabytes}m,mode=700`, "tmpfs", this.disk]);
    this.mounted = true;
  }

  async open() {
    this.address = `127.0.0.1:${await freePort()}`;
    await this.start("server");
    this.token = (await this.persist(() => this.client.createToken({ role: "worker" }))).token;
    for (const name of WORKERS) await this.start(name);
    await this.untilAllJoined();
  }

  async start(name: string) {
    const server = ["server", "start", "--foreground", "--listen", this.address];
    const own = { SNUG_SERVER: `http://${this.address}`, SNUG_TOKEN: this.token };
    const [args, env] =
      name === "server"
        ? [[...server, "--lease", `${LEASE_MS / 1000}s`], { SNUG_HOME: this.home }]
        : [["worker", "--name", name], { ...own, SNUG_HOME: join(this.root, "machines") }];
    const log = openSync(join(this.root, `${name}.log`), "a");
    const snug = join(this.program, "dist/cli/snug.cjs");
    const child = spawn(process.execPath, [snug, ...args, ...ROOM], {
      cwd: this.root,
      env: { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: this.root, ...env },
      stdio: ["ignore", log, log],
    });
    closeSync(log);
    this.processes.set(name, child);
    child.on("exit", (status, signal) => {
      if (this.processes.get(name) !== child) return;
      this.processes.delete(name);
      this.deaths.push(`${name} ended by itself, with ${signal ?? status}`);
    });
    if (name === "server") await this.persist(() => this.client.status());
  }

  async end(name: string, signal: NodeJS.Signals) {
    const child = this.processes.get(name);
    if (child === undefined) return;
    this.processes.delete(name);
    const exited = once(child, "exit");
    child.kill(signal);
    child.kill("SIGCONT");
    const force = setTimeout(() => child.kill("SIGKILL"), STOP_WAIT_MS);
    await exited;
    clearTimeout(force);
  }

  async endAll() {
    for (const name of [...WORKERS, "server"]) await this.end(name, "SIGTERM");
    this.client.close();
  }

  /** The logs stay after a failure. */
  remove({ keepLogs }: { keepLogs: boolean }) {
    if (this.mounted) execFileSync("umount", ["--lazy", this.disk]);
    if (!keepLogs) rmSync(this.root, { recursive: true });
  }

  /** The claims of one process's attempts that have yet to end. */
  openClaims(name: string) {
    const folder = join(this.homes.get(name)!, "attempts");
    return (orNull(() => readdirSync(folder)) ?? []).flatMap((key) => {
      const claim = readClaim(join(folder, key));
      return typeof claim === "string" || claim.result !== null ? [] : claim;
    });
  }

  untilAllJoined() {
    return this.until(async () => {
      const workers = await this.client.workers();
      return workers.filter(({ state }) => state !== "away").length > WORKERS.length;
    });
  }

  async until(holds: () => Promise<boolean> | boolean) {
    while (!(await this.persist(async () => holds()))) await this.wait(100);
  }

  /** Makes a call again through outages and a full disk, as a patient user would. */
  async persist<Answer>(call: () => Promise<Answer>): Promise<Answer> {
    for (;;) {
      try {
        return await call();
      } catch (error) {
        if (error instanceof ApiError && !/disk_full|leader/.test(error.code)) throw error;
      }
      await this.wait(100);
    }
  }

  async wait(ms: number) {
    await sleep(ms, undefined, { signal: this.over }).catch(() => this.over.throwIfAborted());
    if (this.deaths.length > 0) throw new Error(this.deaths.join("; "));
  }
}
