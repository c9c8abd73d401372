import { existsSync } from "node:fs";
import { textOrEmpty } from "../system/files.js";

export type GuestKind = "container" | "virtual machine";

const CONTAINER_MARKS = [
  "/.dockerenv",
  "/run/.containerenv",
  "/run/systemd/container",
  "/.singularity.d",
  "/run/secrets/kubernetes.io",
];
/** Only x86 has a CPU flag for it, so elsewhere the firmware's product name tells. */
const VIRTUAL_PRODUCTS = /QEMU|KVM|VMware|VirtualBox|Virtual Machine|HVM domU|Google Compute/i;

/** What kind of guest this process runs in; null on a physical host. */
export function guestKind(): GuestKind | null {
  if (CONTAINER_MARKS.some((mark) => existsSync(mark))) return "container";
  const isVirtual =
    /^flags\s*:.*\bhypervisor\b/m.test(textOrEmpty("/proc/cpuinfo")) ||
    existsSync("/proc/device-tree/hypervisor") ||
    VIRTUAL_PRODUCTS.test(textOrEmpty("/sys/class/dmi/id/sys_vendor")) ||
    VIRTUAL_PRODUCTS.test(textOrEmpty("/sys/class/dmi/id/product_name"));
  return isVirtual ? "virtual machine" : null;
}
