/** The kinds of value that only the settings of a run take. */
import { homedir } from "node:os";
import { LIMITS } from "../api/limits.js";
import { InputError } from "../core/errors.js";
import * as kinds from "./kinds.js";
import { showValue } from "./setting.js";

/** A run's id or a batch's name, in its plain form. */
export const runOrBatch: kinds.Kind<string> = {
  parse(raw) {
    const id = kinds.scalar(raw).trim().toLowerCase();
    if (/^b?[1-9]\d{0,14}$/.test(id)) return id;
    throw new InputError("give a run id such as 57, or a batch such as b7");
  },
};

export const footprint: kinds.Kind<number> = {
  parse(raw, folder) {
    const inodes = kinds.inodeCount.parse(raw, folder);
    if (inodes === 0) throw new InputError("give at least 1, for the folder itself");
    return inodes;
  },
};

export const timeLimit = kinds.duration(1, LIMITS.timeoutMs);

export const timeLimitOrAuto: kinds.Kind<number | "auto"> = {
  unit: timeLimit.unit,
  show: (value) => (value === "auto" ? value : showValue(timeLimit, value)),
  parse: (raw, folder) =>
    kinds.scalar(raw).trim().toLowerCase() === "auto" ? "auto" : timeLimit.parse(raw, folder),
};

/** Values are quoted for a POSIX shell, and any other would read them as something else. */
export const posixShell: kinds.Kind<string> = {
  parse(raw, folder) {
    const shell = kinds.path(LIMITS.pathLength, (typed) => !typed.includes("/")).parse(raw, folder);
    if (/(^|\/)(sh|bash|dash|ksh|zsh)$/.test(shell)) return shell;
    throw new InputError("give sh, bash, dash, ksh or zsh, or the path of one");
  },
};

/** A path that stays relative to the run's folder, and may hold `map`'s placeholders. */
export const runPath: kinds.Kind<string> = {
  parse(raw, folder) {
    const path = kinds.text(LIMITS.pathLength).parse(raw, folder);
    if (path === "-") throw new InputError("give a file; one that is named - is ./-");
    return path.replace(/^~(?=\/|$)/, () => homedir());
  },
};

const INPUT_PATHS = 10_000;

// A path that begins with `map`'s placeholder is only known once the value is, and
// resolving one would fold `{//}` into `{/}`.
const inputList = kinds.listOf(
  kinds.path(LIMITS.pathLength, (typed) => /^\{[^{}]*\}|\/\/\}/.test(typed)),
  INPUT_PATHS,
);

/** `false` says that there are none, so that none are looked for. A variable gives it as text. */
export const inputPaths: kinds.Kind<string[]> = {
  repeatable: true,
  show: (paths) => paths.join(", ") || "false",
  parse(raw, folder) {
    if (raw === true) throw new InputError("give paths or false; leave it out to have them found");
    return raw === false || raw === "false" ? [] : inputList.parse(raw, folder);
  },
};
