import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../support/ports.js";
import { sharedCluster } from "../support/shared.js";
import { UserHome, type User } from "../support/users.js";

/** A home with a server of 4 CPUs and 1 GB, unless the flags say otherwise. */
export async function served(user: User, ...flags: string[]) {
  const home = new UserHome(user);
  await home.startServer("--cpus", "4", "--memory", "1G", ...flags);
  return home;
}

/** Such a home, which for `slurm` knows the cluster, and for `worker` has one in the pool `far`. */
export async function homeWith(user: User, route: string) {
  const address = `127.0.0.1:${await freePort()}`;
  const home = await served(user, "--listen", address);
  if (route === "slurm") home.env.SLURM_CONF = sharedCluster().env.SLURM_CONF;
  if (route !== "worker") return home;
  const env = {
    SNUG_HOME: join(home.root, "far"),
    SNUG_SERVER: `http://${address}`,
    SNUG_TOKEN: (await home.ok(["token", "create", "--role", "worker"])).trim(),
  };
  const worker = home.startSnug(["worker", "--name", "far", "--label", "pool=far"], { env });
  onTestFinished(async () => {
    worker.child.kill();
    await worker.done;
  });
  await expect.poll(() => worker.output.stderr).toContain("joined as far");
  return home;
}

/** Runs text in bash, expects it to succeed, and returns its stdout. */
export async function stdoutOf(home: UserHome, text: string) {
  const { status, stdout, stderr } = await home.shell(text);
  expect(status, stderr).toBe(0);
  return stdout;
}

/** Builds a C program of this folder into the home's. */
export function compile(home: UserHome, name: string) {
  execFileSync("cc", ["-O1", "-o", home.path(name), `${import.meta.dirname}/${name}.c`]);
}

/** The first of the CPUs that the tests may use. */
export const FIRST_CPU = /\d+/.exec(
  execFileSync("sh", ["-c", "grep Cpus_allowed_list /proc/self/status"], { encoding: "utf8" }),
)![0];

export function times(text: string, part: string) {
  return text.split(part).length - 1;
}
