/** One probe, run by bash and by each way into snug. docs/differences.md lists all that may differ. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { needProgram } from "../support/needs.js";
import { needSlurm } from "../support/slurm.js";
import { users, type UserHome } from "../support/users.js";
import { compile, FIRST_CPU, homeWith, stdoutOf } from "./support.js";

/** A caller that differs from the server, and from the usual, in all that it can. */
const ODD_CALLER = `
  umask 027; ulimit -Sn 333 -Sc 7 -St 4000 -Sf 900000 -Ss 16000; ulimit -Hq 4096 -Sq 4096
  greet() { echo "hello $1"; }; export -f greet; export PLAIN=$'two\\nlines é' EMPTY= SHELL
  mkdir -p 'odd dir'; cd 'odd dir'; exec 40>../held; trap '' USR2
  env --block-signal=USR1 odd.name=1 nice -n 3 ionice -c 3 chrt -b 0 taskset -c ${FIRST_CPU} \\
    setpriv --no-new-privs setarch -R "$@" >../out 2>../err </dev/null`;

const PROBE = ["../probe", "../report"];
const MAKE = ["make", "-sf", "../Makefile"];

/** `where` holds the words of the table's second column that apply to it. */
const ROUTES = {
  run: { where: [], words: ["snug", "run", "-q", "--", ...PROBE] },
  "run --cpus": { where: ["threads"], words: ["snug", "run", "-q", "--cpus", "2", ...PROBE] },
  submit: { where: [], words: ["snug", "submit", "--", ...PROBE] },
  map: { where: ["threads"], words: ["snug", "map", "-q", PROBE[0], ":::", PROBE[1]] },
  "snug-sh": {
    where: ["make"],
    words: [...MAKE, "SHELL=snug-sh"],
    plain: [...MAKE, "SHELL=/bin/../bin/sh"],
  },
  worker: { where: ["workers"], words: ["snug", "run", "-q", "--on", "pool=far", ...PROBE] },
  slurm: { where: ["slurm"], words: ["snug", "run", "-q", "--executor", "slurm", ...PROBE] },
};

/** Each row as the patterns of what it covers, and where it does. */
const TABLE = readFileSync(join(import.meta.dirname, "../../docs/differences.md"), "utf8")
  .split("\n## ")[0]
  .split("\n")
  .filter((line) => line.startsWith("| "))
  .slice(2)
  .map((line) => {
    const [, what, where] = line.split("|").map((cell) => cell.trim().toLowerCase());
    return { names: what.replaceAll("`", "").split(", "), where };
  });

function rowFor(difference: string, route: { where: string[] }) {
  const key = difference.toLowerCase();
  const covers = (name: string) => {
    if (name === "the environment") return key.startsWith("$");
    const bare = key.replace(/^\$/, "");
    return name.endsWith("*") ? bare.startsWith(name.slice(0, -1)) : bare === name;
  };
  const applies = (where: string) =>
    where === "everywhere" || route.where.some((word) => where.includes(word));
  return TABLE.find(({ names, where }) => applies(where) && names.some(covers));
}

async function observe(home: UserHome, words: string[]) {
  const { status } = await home.start("bash", ["-c", ODD_CALLER, "bash", ...words]).done;
  expect(status, readFileSync(home.path("err"), "utf8")).toBe(0);
  if (words.includes("submit")) await stdoutOf(home, "snug wait -q 1 && snug logs 1 >out 2>err");
  const entries = readFileSync(home.path("report"), "utf8").split("\0").slice(0, -1);
  const seen = new Map(entries.map((entry) => entry.split(/=(.*)/s, 2) as [string, string]));
  // snug's own words come on lines of their own.
  const stderr = readFileSync(home.path("err"), "latin1").replace(/\n?snug: .*\n/g, "");
  seen.set("output", JSON.stringify([readFileSync(home.path("out"), "latin1"), stderr]));
  await stdoutOf(home, "rm report");
  return seen;
}

async function differences(home: UserHome, route: { words: string[]; plain?: string[] }) {
  compile(home, "probe");
  home.write("Makefile", `all:\n\t${PROBE.join(" ")}\n`);
  const [plain, snug] = [
    await observe(home, route.plain ?? PROBE),
    await observe(home, route.words),
  ];
  const keys = new Set([...plain.keys(), ...snug.keys()]);
  return [...keys]
    .filter((key) => plain.get(key) !== snug.get(key))
    .map((key) => ({ key, bash: plain.get(key), snug: snug.get(key) }));
}

const hasTools = needProgram("make", "make") && needProgram("chrt", "util-linux");
const hasSlurm = needSlurm();

describe.runIf(hasTools)("a command differs from bash's only as the docs say", () => {
  const used = new Set();
  const names = Object.keys(ROUTES).filter((name) => hasSlurm || name !== "slurm");
  const cases = users().flatMap((user) => names.map((name) => ({ user, name })));

  test.each(cases)("through $name, as $user", async ({ user, name }) => {
    const found = await differences(await homeWith(user, name), ROUTES[name]);
    for (const { key } of found) used.add(rowFor(key, ROUTES[name]));
    expect(found.filter(({ key }) => rowFor(key, ROUTES[name]) === undefined)).toEqual([]);
  });

  test.runIf(hasSlurm)("and the docs list nothing that was not seen", ({ skip }) => {
    skip(used.size === 0, "it follows the tests above");
    expect(TABLE.filter((row) => !used.has(row))).toEqual([]);
  });
});
