/** The dashboard's port and secrets. They are kept in the home, so that links outlast a restart. */
import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { replaceJson } from "../../system/files.js";
import type { Caller } from "../access/caller.js";
import { Refusal } from "../refusal.js";

const SECRET_BYTES = 24;
const secret = z.string().length(2 * SECRET_BYTES);
const KEYS = z.object({ port: z.int().min(1).max(65_535), steer: secret, read: secret });

export type Keys = z.infer<typeof KEYS>;
export type Secrets = Omit<Keys, "port">;

export function newSecrets(): Secrets {
  const random = (): string => randomBytes(SECRET_BYTES).toString("hex");
  return { steer: random(), read: random() };
}

/** Null if there are none, or they are damaged. */
export function readKeys(home: string): Keys | null {
  try {
    return KEYS.parse(JSON.parse(readFileSync(keysPath(home), "utf8")));
  } catch {
    return null;
  }
}

export function writeKeys(home: string, keys: Keys): void {
  replaceJson(keysPath(home), keys);
}

export function removeKeys(home: string): void {
  rmSync(keysPath(home), { force: true });
}

/** The caller that an Authorization header stands for at the dashboard's port. */
export function callerOf(secrets: Secrets, authorization = ""): Caller {
  const given = digest(authorization);
  const is = (known: string): boolean => timingSafeEqual(given, digest(`Bearer ${known}`));
  if (is(secrets.steer)) return { role: "submit", tokenId: null };
  if (is(secrets.read)) return { role: "read", tokenId: null };
  throw new Refusal("unauthorized", "this link is not valid; `snug ui` prints one that is");
}

/**
 * Shows a page that this server knows its secret, before the page sends it. Their order
 * tells the page whether it may steer.
 */
export function proofsOf({ steer, read }: Secrets, challenge: string): string[] {
  return [steer, read].map((key) => createHmac("sha256", key).update(challenge).digest("hex"));
}

function digest(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}

function keysPath(home: string): string {
  return join(home, "dashboard.json");
}
