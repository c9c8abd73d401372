/** What the rest of snug needs in order to keep work within a domain's inodes. */
export { countInodes, removeTree, type InodeCount } from "./folder-tree.js";
export { liveHolders, release, renew, reserve, wouldAdmit } from "./gate.js";
export { heartbeatMs, Hold, reserveAll, type Admission, type Answered } from "./hold.js";
export type { InodeRequest, Holder } from "./holders.js";
export { domainsHolding } from "./mounts.js";
export { observeDomain } from "./observe.js";
