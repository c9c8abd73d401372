import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { orNull } from "../../system/system-error.js";

/** Programs that have their work done outside their own process tree. */
export const DAEMON_CLIENTS = new Set([
  "bazel",
  "buildctl",
  "ctr",
  "docker",
  "docker-compose",
  "kubectl",
  "nerdctl",
  "podman",
  "podman-remote",
  "srun",
  "systemd-run",
]);

export function isDaemonClient(program: string): boolean {
  return DAEMON_CLIENTS.has(basename(program));
}

/** snug's own `srun` is a shell script, whose tasks stay in the tree. */
export function runsDaemonClient({ name, pid }: { name: string; pid: number }): boolean {
  if (name !== "srun") return isDaemonClient(name);
  const [program = ""] = (orNull(() => readFileSync(`/proc/${pid}/cmdline`, "latin1")) ?? "").split(
    "\0",
  );
  return basename(program) === "srun";
}
