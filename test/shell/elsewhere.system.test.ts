/** What holds for a local run holds on a remote worker and on Slurm. */
import { describe, expect, test } from "vitest";
import { needSlurm } from "../support/slurm.js";
import { users } from "../support/users.js";
import { compile, FIRST_CPU, homeWith, stdoutOf, times } from "./support.js";

const FLAGS = { worker: "--on pool=far", slurm: "--executor slurm" };

const hasSlurm = needSlurm();
const routes = hasSlurm ? ["worker", "slurm"] : ["worker"];

describe.each(users())("as %s", (user) => {
  test.each(routes)("surroundings, input and files reach a run through %s", async (route) => {
    const home = await homeWith(user, route);
    compile(home, "big-stack");
    const text = "mkdir made && ./big-stack && nice && sort -r && [ $SNUG_ATTEMPT = 2 ]";
    const flags = `${FLAGS[route]} --retries 1 --creates made --stdout out`;
    await stdoutOf(
      home,
      `ulimit -s unlimited; { sleep 1; seq 2; } | nice -n 19 snug run ${flags} -c '${text}'`,
    );
    expect(await stdoutOf(home, "cat out")).toBe("deep\n19\n2\n1\n");
  });

  test.runIf(user === users()[0]).each(routes)(
    "a map's slots, folders, inputs and lines go through %s",
    async (route) => {
      const home = await homeWith(user, route);
      await stdoutOf(home, "mkdir a b; echo one >a/in; echo two >b/in");
      const flags = `${FLAGS[route]} -j1 --tag --line-buffer --cwd {} --stdin {}/in`;
      const text = 'echo {%} $(basename "$PWD") $(cat)';
      expect(await stdoutOf(home, `snug map ${flags} -c '${text}' ::: a b`)).toBe(
        "a\t1 a one\nb\t1 b two\n",
      );
    },
  );

  test.runIf(hasSlurm)("what Slurm cannot give is said once", async () => {
    const home = await homeWith(user, "slurm");
    const isNarrowed = (await stdoutOf(home, "nproc")) !== "1\n";
    const call = `taskset -c ${FIRST_CPU} snug map -q ${FLAGS.slurm} -- true ::: a b`;
    expect(times((await home.shell(call)).stderr, "commands get the CPUs")).toBe(
      Number(isNarrowed),
    );
  });

  test.runIf(hasSlurm)("on Slurm a learned request covers mapped files", async () => {
    const home = await homeWith(user, "slurm");
    compile(home, "mapper");
    await stdoutOf(home, "head -c 400M /dev/zero > big");
    await stdoutOf(home, "for n in 1 2 3; do snug run -- ./mapper big 300; done");
    await stdoutOf(home, `snug run ${FLAGS.slurm} -- ./mapper big 1000`);
    const { request_source: source, attempts } = await home.show(4);
    expect([source, attempts.length]).toEqual(["learned", 1]);
    expect(attempts[0].granted_memory_mib).toBeGreaterThan(400);
  });
});
