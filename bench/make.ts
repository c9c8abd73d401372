// Builds of small C files with and without snug-sh, and the memory of a line that waits.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Result } from "./result.js";
import { Bench, race, SNUG, statusMb, times } from "./support.js";

const FILES = 200;
const ROUNDS = 5;
const MOST_RATIO = 2;
const MOST_LINE_MB = 1;

const MAKEFILE = `all: $(patsubst %.c,%.o,$(wildcard *.c))
%.o: %.c
\t@cc -c $< -o $@
`;
const CMAKE_LISTS = `cmake_minimum_required(VERSION 3.16)
project(bench C)
file(GLOB sources *.c)
add_library(bench OBJECT \${sources})
`;

export function measure(): Promise<Result[]> {
  return Bench.use(async (bench) => {
    writeProject(bench);
    linkAsNpmDoes(bench);
    bench.snug(["server", "start", "--cpus", "2"]);
    for (const launcher of ["", "snug-sh"]) {
      const option = `-DCMAKE_C_COMPILER_LAUNCHER=${launcher}`;
      bench.run("cmake", ["-G", "Ninja", "-S", "src", "-B", `ninja-${launcher}`, option]);
    }
    const make = (shell: string[]) => build(bench, `make -C src -B -j2 ${shell.join(" ")}`);
    const ninja = (folder: string) => build(bench, `cd ${folder}; ninja -t clean; ninja -j2`);
    return [
      compare("make -j2", make(["SHELL=snug-sh"]), make([])),
      compare("CMake and ninja -j2", ninja("ninja-snug-sh"), ninja("ninja-")),
      await waitingLine(bench),
    ];
  });
}

function writeProject(bench: Bench): void {
  const folder = join(bench.folder, "src");
  mkdirSync(folder);
  for (let index = 1; index <= FILES; index += 1) {
    writeFileSync(join(folder, `f${index}.c`), `int f${index}(int x) { return x * ${index}; }\n`);
  }
  writeFileSync(join(folder, "Makefile"), MAKEFILE);
  writeFileSync(join(folder, "CMakeLists.txt"), CMAKE_LISTS);
}

function linkAsNpmDoes({ folder, env }: Bench): void {
  for (const name of ["bin", "lib/node_modules"])
    mkdirSync(join(folder, name), { recursive: true });
  symlinkSync(join(SNUG, "../../.."), join(folder, "lib/node_modules/snug-scheduler"));
  symlinkSync("../lib/node_modules/snug-scheduler/dist/cli/snug-sh", join(folder, "bin/snug-sh"));
  env.PATH = `${join(folder, "bin")}:${env.PATH}`;
}

/** A new temporary folder has no helper's socket, so each build pays for the start of one. */
function freshEnvironment({ folder, env }: Bench): NodeJS.ProcessEnv {
  return { ...env, TMPDIR: mkdtempSync(join(folder, "tmp-")) };
}

function build(bench: Bench, text: string): () => void {
  return () => void bench.run("sh", ["-ec", text], { env: freshEnvironment(bench) });
}

function compare(tool: string, withSnug: () => void, without: () => void): Result {
  const { first } = race(1, { first: withSnug });
  const { snug, plain } = race(ROUNDS, { plain: without, snug: withSnug });
  const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
  return {
    work: `${tool} of ${FILES} small C files through snug-sh`,
    snug: `${seconds(snug)}; the first build ${seconds(first)}`,
    peer: `without snug: ${seconds(plain)}`,
    ratio: `${times(snug / plain)}; the first ${times(first / plain)}`,
    target: `at most ${MOST_RATIO}×`,
    met: Math.max(snug, first) / plain <= MOST_RATIO,
  };
}

/** Counts each line's own process, and what the helper has grown by since it had one line. */
async function waitingLine(bench: Bench): Promise<Result> {
  const options = { cwd: bench.folder, env: freshEnvironment(bench), stdio: "ignore" } as const;
  const client = bench.client();
  await client.setPaused(true);
  const waitFor = async (count: number): Promise<void> => {
    while ((await client.runs({ states: ["waiting"] })).length < count) await sleep(100);
  };
  const lone = spawn("snug-sh", ["-c", "true"], options);
  await waitFor(1);
  const helper = Number(bench.run("pgrep", ["-f", `sh-helper ${options.env.TMPDIR}/`]));
  const [helperMb, idleMb] = [statusMb(helper, "VmRSS"), statusMb(helper, "RssAnon")];
  const make = spawn("make", ["-C", "src", "-B", "-j", "SHELL=snug-sh"], {
    ...options,
    env: { ...options.env, SNUG_SH_LINES: String(FILES + 1) },
  });
  await waitFor(FILES + 1);
  const lines = bench
    .run("pgrep", ["-P", String(make.pid)])
    .trim()
    .split("\n")
    .map(Number);
  const clientsMb = lines.reduce((sum, pid) => sum + ownMb(pid), 0);
  const lineMb = (clientsMb + statusMb(helper, "RssAnon") - idleMb) / FILES;
  await client.setPaused(false);
  await Promise.all([lone, make].map((child) => once(child, "exit")));
  client.close();
  return {
    work: `Memory of one of ${FILES} lines that wait`,
    snug: `${lineMb.toFixed(2)} MB, beside a helper of ${helperMb.toFixed(0)} MB`,
    peer: "",
    ratio: "",
    target: `under ${MOST_LINE_MB} MB`,
    met: lineMb < MOST_LINE_MB,
  };
}

/** Its share of the pages that it maps, and its page tables. */
function ownMb(pid: number): number {
  const share = /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1];
  return Number(share) / 1024 + statusMb(pid, "VmPTE");
}
