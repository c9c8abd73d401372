/** The entry point of a worker's warden. Its argument is the worker's home. */
import { loadUserFile } from "../config/config.js";
import { scratchDomainsOf } from "../config/storage-settings.js";
import type { Domain } from "../core/inodes/domain.js";
import type { Request } from "./protocol.js";
import { Warden } from "./warden.js";

async function ownDomains(): Promise<Domain[]> {
  const file = await loadUserFile(process.env);
  return scratchDomainsOf(file === null ? [] : [file], process.env);
}

const warden = new Warden(process.argv[2] ?? "", ownDomains, (reply) => {
  // A worker that has gone needs no answer.
  process.send?.(reply, undefined, undefined, () => {});
});
process.on("message", (request: Request) => void warden.obey(request));
void warden.watch(() => process.connected);
