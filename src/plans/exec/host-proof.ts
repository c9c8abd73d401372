/** What a host says about the storage behind its guest's mounts. It holds for one boot. */
import { z } from "zod";
import { BACKING_KINDS } from "../../inodes/backing.js";
import { bootId } from "../../system/process-identity.js";
import { documentOf, readInput } from "../inputs/input-file.js";
import { Breach, under } from "./breach.js";
import { rootName, type Root } from "./roots.js";

const PROVEN_MOUNT = z.object({
  /** These two are as the guest sees them. */
  mount: z.string(),
  device: z.string(),
  backing: z.enum(BACKING_KINDS),
  layers: z.array(z.string()),
  /** The host is itself a guest, and took the site's word for its disk. */
  declared: z.boolean(),
  host_path: z.string(),
  host_mount: z.string(),
  host_device: z.string(),
});

const PROOF = z.object({
  schema_version: z.literal(1),
  written_at: z.string(),
  host: z.string(),
  host_boot_id: z.string().nullable(),
  guest_boot_id: z.string(),
  mounts: z.array(PROVEN_MOUNT),
});

export type ProvenMount = z.infer<typeof PROVEN_MOUNT>;
export type ProofDocument = z.infer<typeof PROOF>;
export type HostProof = ProofDocument & { path: string; sha256: string };

export function readHostProof(path: string): HostProof {
  const file = under("host proof", () => readInput(path));
  const proof = under("host proof", () => documentOf(file, PROOF));
  if (proof.guest_boot_id !== bootId()) {
    throw new Breach(
      "host proof",
      `${path} is for the boot ${proof.guest_boot_id}, and this is ${bootId()}; write it again`,
    );
  }
  return { ...proof, path, sha256: file.sha256 };
}

export function provenMount(proof: HostProof, root: Root): ProvenMount {
  const { point, device } = root.mount;
  const proven = proof.mounts.find((entry) => entry.mount === point && entry.device === device);
  if (proven !== undefined) return proven;
  throw new Breach(
    "host proof",
    `${proof.path} does not cover the mount ${point} of device ${device}, which holds ${rootName(root)}`,
  );
}
