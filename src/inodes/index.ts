/** What the rest of snug needs in order to keep work within a domain's inodes. */
export { countInodes, type InodeCount } from "./count-inodes.js";
export { liveHolders, release, renew, reserve, wouldAdmit } from "./gate.js";
export { heartbeatMs, Hold, reserveAll, type Admission, type Answered } from "./hold.js";
export type { InodeRequest, Holder } from "./holders.js";
export { domainsHolding } from "./membership.js";
export { observeDomain } from "./observe.js";
export { removeTree } from "./remove-tree.js";
