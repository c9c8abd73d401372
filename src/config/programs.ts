/** What snug knows of common programs, so that it can tell which work a command line does. */
import { SHELLS } from "../core/shell-text.js";

export interface Program {
  /**
   * A `wrapper` runs the command that follows, an `interpreter` runs a script, and a `tool` has
   * sub-commands.
   */
  role: "wrapper" | "interpreter" | "tool";
  /** Options that take the next word as their value. */
  valued?: string;
  /** How many words a wrapper takes before the command, such as `timeout`'s duration. */
  operands?: number;
  /** Options after which an interpreter has its code inline, and so no script. */
  inline?: string;
  /** Sub-commands that wrap the command that follows. */
  wrapping?: string;
  /** Sub-commands whose next word names the work too, as in `npm run build`. */
  nested?: string;
}

const PACKAGE_MANAGER: Program = {
  role: "tool",
  valued: "-C -w -F --prefix --workspace --filter --dir --cwd",
  wrapping: "exec dlx x",
  nested: "run run-script",
};
const ENVIRONMENT_MANAGER: Program = {
  role: "tool",
  valued:
    "-n -p -e -C --name --prefix --python --with --with-requirements --project --directory " +
    "--extra --group --package --env-file --environment --cwd --spec",
  wrapping: "run exec",
};
const CONTAINERS: Program = { role: "tool", valued: "-H -f -p --context", nested: "compose" };
const INTERPRETER: Program = { role: "interpreter", valued: "-I -r", inline: "-e -E" };

const PROGRAMS: Record<string, Program> = {
  env: { role: "wrapper", valued: "-u -C --unset --chdir" },
  nice: { role: "wrapper", valued: "-n --adjustment" },
  ionice: { role: "wrapper", valued: "-c -n --class --classdata" },
  time: { role: "wrapper", valued: "-f -o --format --output" },
  timeout: { role: "wrapper", valued: "-k -s --kill-after --signal", operands: 1 },
  stdbuf: { role: "wrapper", valued: "-i -o -e" },
  sudo: { role: "wrapper", valued: "-u -g --user --group" },
  "taskset chrt flock": { role: "wrapper", valued: "-w", operands: 1 },
  "nohup setsid exec command xvfb-run": { role: "wrapper" },
  "npx bunx uvx": { role: "wrapper", valued: "-p --package --from --with --python" },
  "mpirun mpiexec": { role: "wrapper", valued: "-n -np -H --host --hostfile" },

  "python pypy": { role: "interpreter", valued: "-W -X", inline: "-c" },
  "node nodejs tsx ts-node": {
    role: "interpreter",
    valued: "-r --require --import --loader --env-file",
    inline: "-e -p -pe --eval --print",
  },
  "perl ruby lua Rscript": INTERPRETER,
  julia: { role: "interpreter", valued: "-t -p --threads --procs", inline: "-e -E" },
  php: { role: "interpreter", valued: "-d", inline: "-r" },
  java: { role: "interpreter", valued: "-cp -classpath --class-path -p --module-path" },
  [[...SHELLS].join(" ")]: { role: "interpreter", valued: "-o -eo -euo -euxo" },

  "npm pnpm yarn bun": PACKAGE_MANAGER,
  "uv poetry pipenv pdm hatch pipx pixi conda mamba micromamba bundle": ENVIRONMENT_MANAGER,
  "docker podman singularity apptainer": CONTAINERS,
  "make gmake ninja just": { role: "tool", valued: "-C -f -I --directory --file" },
  git: { role: "tool", valued: "-C -c --git-dir --work-tree" },
  "cargo go pip dotnet swift zig stack cabal mix rake sbt bazel": { role: "tool", valued: "-C" },
  "mvn mvnw gradle gradlew": { role: "tool", valued: "-f -p -P -pl" },
  "deno nextflow": { role: "tool", nested: "run task" },
  "apt apt-get dnf kubectl helm terraform rclone restic borg dvc dbt snug": { role: "tool" },
  "samtools bcftools bedtools bwa bwa-mem2 gatk picard salmon kallisto seqkit": { role: "tool" },
  "aws gcloud": { role: "tool", valued: "--profile --region --project" },
};

const BY_NAME = new Map(
  Object.entries(PROGRAMS).flatMap(([names, program]) =>
    names.split(" ").map((name) => [name, program]),
  ),
);

/** What is known of a program. A version on its name, as in `python3.12`, does not matter. */
export function knownProgram(name: string): Program | null {
  return BY_NAME.get(name) ?? BY_NAME.get(name.replace(/[\d.]+$/, "")) ?? null;
}

/** Whether a list of words with spaces between them has this one. */
export function lists(words: string | undefined, word: string): boolean {
  return words?.split(" ").includes(word) ?? false;
}
