import { InputError } from "../core/errors.js";
import type { Domain } from "../core/inodes/domain.js";
import { errorCode, systemCause } from "../system/system-error.js";
import { contains, locate } from "./mounts.js";

/** The domains that a folder is in, through any link or bind mount. Domains may nest. */
export async function domainsHolding(path: string, domains: Domain[]): Promise<Domain[]> {
  const place = await locate(path);
  const holding: Domain[] = [];
  for (const domain of domains) {
    try {
      if (contains(await locate(domain.path), place)) holding.push(domain);
    } catch (error) {
      // A domain that this host does not mount holds nothing here.
      if (errorCode(error) === "ENOENT") continue;
      throw new InputError(`domain ${domain.name}: ${domain.path}: ${systemCause(error)}`);
    }
  }
  return holding;
}
