/** The labels that a worker finds out for itself. */
import { LABEL_LIMITS } from "../core/queues/labels.js";
import type { Gpu } from "./gpus.js";
import { readKernelFile } from "./kernel-files.js";

const BRANDS = new Set(["nvidia", "tesla", "geforce"]);
/** Half of a key's values are left for `--label`. */
const MOST_GPU_LABELS = LABEL_LIMITS.valuesPerKey / 2;

export function detectLabels(gpus: Gpu[]): string[] {
  const systems = [process.platform, ...distributionNames(readKernelFile("/etc/os-release") ?? "")];
  const models = new Set(
    gpus.flatMap(({ card, slice }) => [...gpuNames(card.model), ...sliceNames(slice)]),
  );
  return [
    ...systems.map((name) => `os=${name}`),
    `arch=${process.arch}`,
    ...[...models].slice(0, MOST_GPU_LABELS).map((name) => `gpu=${name}`),
  ];
}

/** Such as `debian` and `debian-12`. */
export function distributionNames(osRelease: string): string[] {
  const field = (name: string): string | undefined =>
    new RegExp(`^${name}=["']?([\\w.-]{1,64})`, "m").exec(osRelease)?.[1];
  const [id, version] = [field("ID"), field("VERSION_ID")];
  if (id === undefined) return [];
  return version === undefined ? [id] : [id, `${id}-${version}`];
}

function sliceNames(slice: Gpu["slice"]): string[] {
  if (slice === null) return [];
  return slice.profile === null ? ["mig"] : ["mig", `mig-${slice.profile}`];
}

/** From the widest to the narrowest, such as `nvidia`, `a100` and `a100-sxm4-40gb`. */
export function gpuNames(model: string): string[] {
  const words = model.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const own = words.filter((word) => !BRANDS.has(word));
  const family = own.slice(0, own.findIndex((word) => /\d/.test(word)) + 1);
  return [...new Set(["nvidia", family.join("-"), own.join("-")])].filter(Boolean);
}
