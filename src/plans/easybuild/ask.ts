/** Asks the site's own EasyBuild what some recipes build and need. Recipes are Python programs. */
import { spawnSync, type SpawnSyncReturns } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { z } from "zod";
import { excerpt } from "../../config/blame.js";
import { InputError } from "../../core/errors.js";
import { STORAGE_LIMITS } from "../../core/plans/limits.js";
import { formatDuration } from "../../core/units.js";
import { packagePath } from "../../system/package-path.js";
import { errorCode, systemCause } from "../../system/system-error.js";
import { documentOf, readInput } from "../inputs/input-file.js";

export interface Question {
  /** Searched in turn, before EasyBuild's own robot path. */
  folders: string[];
  recipes: string[];
  /** For `eb`. */
  options: string[];
}

const COMPLAINT_LENGTH = 400;
const FAILURE = z.object({ error: z.string().transform(oneLine) });
const IDENTITY = { name: z.string(), version: z.string() };
const DESCRIBED = { file: z.string(), sha256: z.string(), needs: z.array(z.string()) };

const ANSWER = z.object({
  robot_paths: z.array(z.string()),
  filter_deps: z.array(z.string()),
  /** In the order of the question. */
  recipes: z.array(z.union([z.object({ module: z.string() }), FAILURE])),
  modules: z.record(
    z.string(),
    z.union([
      z.object({ ...IDENTITY, ...DESCRIBED }),
      z.object({ ...IDENTITY, provided: z.literal(true) }),
      FAILURE.extend(IDENTITY),
    ]),
  ),
});

export type Answer = z.infer<typeof ANSWER> & {
  /** What EasyBuild downloaded was in this folder, which is gone. */
  downloads: string;
};

/** EasyBuild ran, and gave no answer. */
export class NoAnswer extends InputError {}

export function askEasyBuild({ options, ...question }: Question): Answer {
  const folder = mkdtempSync(join(tmpdir(), "snug-eb-"));
  const hooks = join(folder, "describe_recipes.py");
  const answer = join(folder, "answer.json");
  try {
    copyFileSync(packagePath("dist/cli/describe_recipes.py"), hooks);
    writeFileSync(join(folder, "question.json"), JSON.stringify(question));
    // Should a site's wrapper put its own hooks last, the dry run still keeps eb from building.
    const ran = spawnSync(
      "eb",
      [...options, "--dry-run", `--tmpdir=${folder}`, `--hooks=${hooks}`],
      {
        encoding: "utf8",
        stdio: ["ignore", "pipe", "pipe"],
        timeout: STORAGE_LIMITS.easyBuildMs,
        maxBuffer: STORAGE_LIMITS.inputBytes,
      },
    );
    if (!existsSync(answer)) throw failureOf(ran);
    return { ...documentOf(readInput(answer), ANSWER), downloads: folder };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function failureOf({ error, status, stdout, stderr }: SpawnSyncReturns<string>): InputError {
  if (errorCode(error) === "ENOENT") {
    return new InputError(
      "--easyconfigs needs EasyBuild, and eb is not on the PATH; load its module, or give --graph",
    );
  }
  if (errorCode(error) === "ETIMEDOUT") {
    return new InputError(`eb gave no answer in ${formatDuration(STORAGE_LIMITS.easyBuildMs)}`);
  }
  if (error !== undefined) return new InputError(`cannot run eb: ${systemCause(error)}`);
  const text = stripVTControlCharacters(`${stdout}\n${stderr}`).trim();
  const complaint = oneLine(/ERROR: (.*)/s.exec(text)?.[1] ?? text.split("\n").at(-1) ?? "");
  // With snug's hook left out, eb finds itself without a recipe.
  const cause = /^Please provide one or multiple/.test(complaint)
    ? "it did not run snug's hook; a wrapper must put its own --hooks before its arguments"
    : complaint || `it exited with ${status}`;
  return new NoAnswer(`eb gave no answer: ${cause}`);
}

function oneLine(text: string): string {
  return excerpt(text.replace(/\s+/g, " ").trim(), COMPLAINT_LENGTH);
}
