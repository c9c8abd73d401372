import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Home } from "../support/home.js";
import { freePort } from "../support/ports.js";
import { needPostgres } from "../support/postgres.js";
import { newDatabase } from "../support/shared.js";

const SDK = join(import.meta.dirname, "../../dist/sdk.js");
const STEP_KB = 10_000;

/** The least `ulimit -v` under which Node does nothing. */
function leastForNode() {
  const works = (kb: number) =>
    spawnSync("sh", ["-c", `ulimit -c 0; ulimit -v ${kb}; exec "$0" -e 0`, process.execPath], {
      timeout: 10_000,
      killSignal: "SIGKILL",
    }).status === 0;
  let kb = 600_000;
  while (!works(kb)) kb += STEP_KB;
  return kb;
}

/** `SNUG_SWEEP=1` also tries every step of the next 600 MB, where failures come and go. */
const LEAST_KB = leastForNode();
const STEPS = process.env.SNUG_SWEEP ? 60 : 1;
const LIMITS = [...Array(STEPS).keys()].map((step) => LEAST_KB + step * STEP_KB).concat(4_000_000);

function limitedTo(kb: number) {
  const home = new Home();
  const start = (text: string, env = {}) =>
    home.start("bash", ["-ec", `ulimit -c 0 -v ${kb}; ${text}`], { env });
  const ok = async (text: string, env = {}) => {
    const { status, stdout, stderr } = await start(text, env).done;
    expect(status, `${text}: ${stderr}`).toBe(0);
    return stdout;
  };
  return { home, start, ok };
}

it.each(LIMITS)("every part works under ulimit -v %i", async (kb) => {
  const { home, start, ok } = limitedTo(kb);
  const address = `127.0.0.1:${await freePort()}`;
  await ok(
    `snug server start --cpus 2 --memory 2G --listen ${address} --on-end 'touch ${home.path("hooked")}' --on-end-state succeeded`,
  );
  expect(await ok(`snug run -c 'echo "$(ulimit -v)$MALLOC_ARENA_MAX"'`)).toBe(`${kb}\n`);
  expect(await ok("snug map -k -- echo ::: a b c")).toBe("a\nb\nc\n");
  await expect.poll(() => existsSync(home.path("hooked"))).toBe(true);
  await ok("snug doctor");

  const link = new URL(JSON.parse(await ok("snug ui --no-open --json")).url);
  const headers = { authorization: `Bearer ${link.hash.replace("#key=", "")}` };
  for (const path of ["/", "/app.js", "/v1/overview"]) {
    expect((await fetch(link.origin + path, { headers })).status, path).toBe(200);
  }

  const remote = async (role: string) => ({
    SNUG_HOME: join(home.root, "far"),
    SNUG_SERVER: `http://${address}`,
    SNUG_TOKEN: await home.ok(["token", "create", "--role", role]),
  });
  const worker = start(
    "exec snug worker --cpus 1 --memory 1G --name far --label pool=far",
    await remote("worker"),
  );
  onTestFinished(async () => {
    worker.child.kill();
    await worker.done;
  });
  await expect.poll(() => worker.output.stderr).toContain("joined as far");
  expect(await ok("snug run --on pool=far -- echo far", await remote("submit"))).toBe("far\n");

  const program = `import { connect } from ${JSON.stringify(SDK)};
    const snug = connect();
    console.log((await snug.run(["true"])).state);
    snug.close();`;
  // A program's own threads are not snug's to limit.
  expect(await ok(`MALLOC_ARENA_MAX=1 node ${home.write("sdk.mjs", program)}`)).toBe("succeeded\n");
  const log = readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8");
  expect(log.match(/"started"/g)).toHaveLength(1);
});

describe.runIf(needPostgres())("with PostgreSQL", () => {
  it.each(LIMITS)("a server works under ulimit -v %i", async (kb) => {
    const { ok } = limitedTo(kb);
    await ok(`snug server start --cpus 2 --memory 2G --database '${await newDatabase()}'`);
    expect(await ok("snug run -- echo hi")).toBe("hi\n");
  });
});
