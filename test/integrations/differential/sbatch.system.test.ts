/** Gives the same scripts to the real sbatch and to each mode of snug, and compares what they leave. */
import { mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hogPath } from "../../support/hog.js";
import { Home } from "../../support/home.js";
import { needProgram } from "../../support/needs.js";
import { sharedCluster } from "../../support/shared.js";
import { needSlurm } from "../../support/slurm.js";
import { CASES, MODES, type Case, type Outcome } from "./scripts.js";

const COMMANDS = {
  real: "sbatch",
  local: "snug sbatch",
  slurm: "snug sbatch --executor slurm",
  direct: "snug sbatch --direct",
};

const hasPrograms = [
  needSlurm(),
  needProgram("mpirun", "openmpi-bin"),
  needProgram("modulecmd", "environment-modules"),
  needProgram("python3", "python3"),
].every(Boolean);

/** The rows of the page's table, each as a script's name and its modes. */
function documentedDifferences() {
  const page = readFileSync(join(import.meta.dirname, "../../../docs/sbatch.md"), "utf8");
  const section = page.split("\n## ").find((text) => text.startsWith("Differences from sbatch"));
  const rows = section!
    .split("\n")
    .filter((line) => line.startsWith("|"))
    .slice(2);
  return rows
    .map((row) => row.split("|").map((cell) => cell.trim()))
    .map((cells) => `${cells.at(-2)}: ${cells[2]}`);
}

test("docs/sbatch.md lists the differences that the scripts show, and no others", () => {
  const shown = Object.entries(CASES)
    .filter(([, { instead }]) => instead)
    .map(([name, { instead }]) => `${name}: ${Object.keys(instead!).join(", ")}`);
  expect(documentedDifferences().sort()).toEqual(shown.sort());
});

describe.skipIf(!hasPrograms)("under sbatch and under snug", () => {
  const endings: (() => Promise<void>)[] = [];
  let home: Home;

  beforeAll(async () => {
    home = new Home((ending) => void endings.push(ending));
    symlinkSync(hogPath(), home.path("../bin/hog"));
    Object.assign(home.env, sharedCluster().env, {
      PATH: home.env.PATH,
      SBATCH_MEM_PER_NODE: "500",
    });
    await home.ok(["server", "start", "--cpus", "16", "--memory", "8G"], {
      env: { OF_SERVER: "1" },
    });
  });
  afterAll(() => Promise.all(endings.map((ending) => ending())));

  async function outcomeOf(name: string, { script = "", call, sorts }: Case, mode: string) {
    const cwd = home.path(`${mode}/${name}`);
    mkdirSync(cwd, { recursive: true });
    const text = script.startsWith("#!") ? script : `#!/bin/bash\n${script}\n`;
    const path = home.write(`${mode}/${mode}-${name}.sh`, text);
    const lines = `SUBMIT="${COMMANDS[mode]}"; submit() { $SUBMIT "$@"; }; set -e\n${call ?? 'submit -W "$1"'}`;
    const { status, stdout, stderr } = await home.start("bash", ["-c", lines, "bash", path], {
      cwd,
    }).done;
    const id = /^(?:Submitted batch job )?(\d+)\n$/.exec(stdout)?.[1];
    const outcome: Outcome = { status: status! };
    for (const file of readdirSync(cwd, { recursive: true }) as string[]) {
      if (!statSync(join(cwd, file)).isFile()) continue;
      const key = file.replace(new RegExp(`(?<=slurm-|job-)0*${id}(?=[._])`), "ID");
      const content = readFileSync(join(cwd, file), "utf8")
        .replaceAll(cwd, "DIR")
        .replace(/node\d/g, "NODE");
      outcome[key === "slurm-ID.out" ? "out" : key] = sorts
        ? content
            .split(/(?<=\n)/)
            .sort()
            .join("")
        : content;
    }
    return { outcome, stderr };
  }

  test.concurrent.for(Object.entries(CASES))("%s", async ([name, one], { expect }) => {
    await Promise.all(
      ["real", ...MODES].map(async (mode) => {
        const { outcome, stderr } = await outcomeOf(name, one, mode);
        const wanted = Object.entries({ status: 0, ...(one.instead?.[mode] ?? one.gives) }).map(
          ([key, value]) => [key, value instanceof RegExp ? expect.stringMatching(value) : value],
        );
        expect.soft(outcome, `${mode}: ${stderr}`).toEqual(Object.fromEntries(wanted));
      }),
    );
  });
});
