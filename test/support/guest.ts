import { join } from "node:path";
import { needProgram } from "./needs.js";

/** Runs a command in a throwaway guest kernel with cgroup v2. */
export const GUEST = join(import.meta.dirname, "cgroup2-guest");

export function canBootGuest(): boolean {
  return (
    needProgram("qemu-system-x86_64", "qemu-system-x86") &&
    needProgram("busybox", "busybox-static") &&
    needProgram("depmod", "kmod")
  );
}
