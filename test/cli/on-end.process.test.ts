import { describe, expect, test } from "vitest";
import { LIMITS } from "../../src/api/limits.js";
import { listening } from "../api/support.js";
import { clientOf, killServer } from "../server/support.js";
import { Home } from "../support/home.js";
import { contentOf, fileAppears, untilFile } from "./support.js";

const TELL = ["RUN", "STATE", "EXIT_CODE", "SUCCEEDED", "FAILED", "CANCELLED"];
const NOTE = `echo "${TELL.map((name) => `$SNUG_ENDED_${name}`).join(",")}" >> ends`;

/** `wait --all` covers each follow-up, since that is stored together with the end. */
async function ends(home: Home) {
  await home.snug(["wait", "--all"]);
  return contentOf(home, "ends").split("\n").filter(Boolean);
}

/** The first part of a batch, whose only run ends at once. */
async function firstPart(home: Home) {
  const client = clientOf(home);
  const part = {
    job: { project: "", name: "parts" },
    commands: [{ argv: ["true"] }],
    cwd: home.dir,
    options: { on_end: ["sh", "-c", NOTE] },
  };
  await client.submit({ ...part, batch: { more: true } });
  client.close();
  return part;
}

describe("--on-end", () => {
  test("is retried only by its id or its job", async () => {
    const home = await Home.withServer();
    await home.submit("--job", "a", "--on-end", `${NOTE}; false`, "--", "false");
    expect(await ends(home)).toHaveLength(1);
    await home.ok(["retry", "1-2"]);
    expect(await ends(home)).toHaveLength(2);
    await home.ok(["retry", "--state", "failed"]);
    expect(await ends(home)).toHaveLength(3);
    await home.ok(["retry", "2"]);
    expect(await ends(home)).toHaveLength(4);
    await home.ok(["retry", "--job", "on-end a"]);
    expect(await ends(home)).toHaveLength(7);
  });

  test("is said not to be called by a map with nothing to run", async () => {
    const home = await Home.withServer();
    const map = "snug map --resume --on-end true -- true :::";
    expect((await home.shell(`${map} a`)).stderr).not.toContain("--on-end");
    for (const values of ["a", ""]) {
      expect((await home.shell(`${map} ${values}`)).stderr).toContain("--on-end is not called");
    }
  });

  test("runs once for all the attempts of a run, in its folder, environment and shell", async () => {
    const home = await Home.withServer();
    const hook = `${NOTE}; [[ $SNUG_ENDED_JOB ]] && echo "$SNUG_ENDED_JOB $MINE"; exit 9`;
    const flags = ["--job", "a b", "--retries", "2", "--use-shell", "bash", "--on-end", hook];
    const ran = await home.snug(["run", ...flags, "-c", "exit 3"], { env: { MINE: "x" } });
    expect(ran.status).toBe(3);
    expect(await ends(home)).toEqual(["1,failed,3,0,1,0"]);
    expect(await home.show(2)).toMatchObject({ job: "on-end a b", end_of: "1", exit_code: 9 });
    expect(await home.ok(["logs", "2"])).toBe("a b x\n");
    expect(await home.ok(["show"])).toMatch(/^run +1\n[^]*\non end +\S*bash -c/);
  });

  test("runs once for a batch, and again when a retry of it ends", async () => {
    const home = await Home.withServer();
    await home.snug(["map", "--on-end", NOTE, "test", "-e", ":::", ".", "mended", "/"]);
    expect(await ends(home)).toEqual(["b1,failed,,2,1,0"]);
    home.write("mended", "");
    await home.ok(["retry", "b1"]);
    expect(await ends(home)).toEqual(["b1,failed,,2,1,0", "b1,succeeded,,3,0,0"]);
  });

  test("survives cancel --all, of a run and of a batch in several parts", async () => {
    const home = await Home.withServer();
    const total = LIMITS.commandsPerSubmission + 1;
    await home.submit("--on-end", NOTE, "sleep", "600");
    await home.shell(`seq ${total} | snug map --detach --after 1 --on-end '${NOTE}' true`);
    await home.until(1, "running");
    await home.ok(["cancel", "--all"]);
    expect((await ends(home)).sort()).toEqual([
      "1,cancelled,143,0,0,1",
      `b1,cancelled,,0,0,${total}`,
    ]);
  });

  test("runs for an end that came while the client and the server were dead", async () => {
    const home = await Home.withServer();
    const text = `touch begun; ${untilFile("go")}; touch done`;
    const client = home.startSnug(["run", "--on-end", NOTE, "-c", text]);
    await fileAppears(home, "begun");
    client.child.kill("SIGKILL");
    await killServer(home);
    home.write("go", "");
    await fileAppears(home, "done");
    expect(await ends(home)).toEqual(["1,succeeded,0,1,0,0"]);
    await killServer(home);
    expect(await ends(home)).toHaveLength(1);
  });

  test("waits for the last part of a batch, across a restart", async () => {
    const home = await Home.withServer();
    const part = await firstPart(home);
    expect(await ends(home)).toEqual([]);
    await killServer(home);
    await home.startServer();
    const client = clientOf(home);
    await client.submit({ ...part, batch: { id: 1 } });
    client.close();
    expect(await ends(home)).toEqual(["b1,succeeded,,2,0,0"]);
  });

  test("stops waiting for a part that never comes", async () => {
    const home = await Home.withServer();
    await firstPart(home);
    await home.ended(1);
    await killServer(home);
    const skipTwoMinutes = `const real = setTimeout;
      globalThis.setTimeout = (call, ms, ...rest) => real(call, ms === 120_000 ? 0 : ms, ...rest);`;
    home.env.NODE_OPTIONS = `--require ${home.write("hurry.cjs", skipTwoMinutes)}`;
    await home.startServer();
    await expect.poll(() => contentOf(home, "ends")).toBe("b1,succeeded,,1,0,0\n");
  });

  test("takes the room that the end has freed, before a run that waits", async () => {
    const home = await Home.withServer("--cpus", "1");
    await home.submit("--on-end", NOTE, "-c", untilFile("go"));
    await home.submit("sleep", "600");
    home.write("go", "");
    await expect.poll(() => contentOf(home, "ends")).toBe("1,succeeded,0,1,0,0\n");
  });

  test("comes from snug.toml too, but not for what the command itself submits", async () => {
    const home = await Home.withServer();
    home.write("snug.toml", `[defaults]\non_end = '${NOTE}; snug submit true'\n`);
    await home.submit("true");
    expect(await ends(home)).toEqual(["1,succeeded,0,1,0,0"]);
    expect(await home.json("ls")).toMatchObject([{}, { end_of: "1" }, { on_end: null }]);
  });

  test("of a token is a run for a worker, and never a process of the server's", async () => {
    const { home, envOf } = await listening("--no-worker");
    const env = envOf("submit");
    await home.ok(["submit", "--wait-for-worker", "--on", "pool=ci", "--on-end", NOTE, "true"], {
      env,
    });
    await home.ok(["cancel", "1"], { env });
    expect(await home.show(2)).toMatchObject({ state: "waiting", labels: { pool: ["ci"] } });
    expect(contentOf(home, "ends")).toBe("");
  });
});
