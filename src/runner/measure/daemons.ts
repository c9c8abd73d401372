import { basename } from "node:path";

/** Programs that have their work done outside their own process tree. */
const DAEMON_CLIENTS = new Set([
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
