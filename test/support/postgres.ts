import { execFile, spawn, type ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { need } from "./needs.js";
import { freePort } from "./ports.js";

const VERSIONS = "/usr/lib/postgresql";
const NOBODY = 65534;
/** PostgreSQL refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : null;

export const PASSWORD = "pass word/quixotic";

function programFolder() {
  const versions = existsSync(VERSIONS) ? readdirSync(VERSIONS).sort().reverse() : [];
  const folders = versions.map((version) => join(VERSIONS, version, "bin"));
  return [...folders, ...process.env.PATH!.split(":")].find((folder) =>
    existsSync(join(folder, "initdb")),
  );
}

export function psqlPath() {
  return join(programFolder()!, "psql");
}

export function needPostgres() {
  return need(programFolder() !== undefined, "install the package postgresql");
}

/** A private cluster on loopback. */
export class Postgres {
  readonly root = mkdtempSync(join(tmpdir(), "snug-postgres-"));
  private readonly data = join(this.root, "data");
  private postmaster: ChildProcess | null = null;

  private constructor(
    readonly port: number,
    private readonly hasSocket: boolean,
  ) {}

  /** With `socket` it also listens on a Unix socket in `root`. */
  static async create({ socket = false } = {}) {
    const cluster = new Postgres(await freePort(), socket);
    const { root, data } = cluster;
    if (USER) chownSync(root, USER.uid, USER.gid);
    writeFileSync(join(root, "password"), PASSWORD, { mode: 0o644 });
    const login = ["-U", "snug", "-A", "scram-sha-256", "--pwfile", join(root, "password")];
    const args = ["-D", data, "-E", "UTF8", "--no-locale", "--no-sync", ...login];
    await promisify(execFile)(join(programFolder()!, "initdb"), args, { ...USER, cwd: root });
    await cluster.start();
    return cluster;
  }

  url(database: string) {
    return `postgres://snug:${encodeURIComponent(PASSWORD)}@127.0.0.1:${this.port}/${database}`;
  }

  /** The URL of a new, empty database. */
  newDatabase(options = "") {
    return createDatabase(this.url("postgres"), options);
  }

  /** Writes files into its data folder, and restarts it on them. */
  async restartWith(files: Record<string, string | Buffer>) {
    if (this.postmaster?.kill("SIGINT")) await once(this.postmaster, "exit");
    for (const [name, content] of Object.entries(files)) {
      writeFileSync(join(this.data, name), content, { mode: 0o600 });
      if (USER) chownSync(join(this.data, name), USER.uid, USER.gid);
    }
    await this.start();
  }

  /** It may exit at first, while the processes of a killed one are still going. */
  async start() {
    const settings = [
      "listen_addresses=127.0.0.1",
      `unix_socket_directories=${this.hasSocket ? this.root : ""}`,
      "shared_buffers=32MB",
      "dynamic_shared_memory_type=mmap",
    ];
    const args = [
      "-D",
      this.data,
      "-p",
      String(this.port),
      ...settings.flatMap((one) => ["-c", one]),
    ];
    const answers = () => {
      if (this.postmaster === null || this.postmaster.exitCode !== null) {
        const options = { ...USER, cwd: this.root, stdio: "ignore" } as const;
        this.postmaster = spawn(join(programFolder()!, "postgres"), args, options);
      }
      return query(this.url("postgres"), "select 1");
    };
    // The benchmark uses this too, where Vitest's own ways to wait do not work.
    for (let triesLeft = 600; ; triesLeft -= 1) {
      try {
        await answers();
        return;
      } catch (error) {
        if (triesLeft === 0) throw error;
        await sleep(100);
      }
    }
  }

  /** `kill -9` of the postmaster and all its children. */
  async kill() {
    const postmaster = this.postmaster!;
    this.postmaster = null;
    // While it is stopped it starts and reaps no child, so the list stays true.
    postmaster.kill("SIGSTOP");
    const { pid } = postmaster;
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    for (const child of children) process.kill(Number(child), "SIGKILL");
    postmaster.kill("SIGKILL");
    await once(postmaster, "exit");
  }

  async remove() {
    if (this.postmaster?.kill("SIGQUIT")) await once(this.postmaster, "exit");
    rmSync(this.root, { recursive: true, force: true });
  }
}

export async function createDatabase(serverUrl: string, options: string) {
  const name = `test${randomBytes(6).toString("hex")}`;
  await query(serverUrl, `create database ${name} ${options}`);
  return new URL(name, serverUrl).href;
}

export async function connectTo(url: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client;
}

export async function query(url: string, text: string) {
  const client = await connectTo(url);
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}
