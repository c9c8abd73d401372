/**
 * The secret of the link. It is kept in local storage and not in a cookie, which would go to every
 * other user's port on this host too.
 */
import { CLOSED_STATUS } from "../../api/insight.js";
import { ServerUnavailable } from "../../client/errors.js";
import { Cell } from "./cell.js";

const STORED_AS = "snug-key";
const IN_LINK = /^#key=(\w{1,100})$/;
/** A stopped process and a dead tunnel close nothing, so only their silence shows them. */
const PROOF_MS = 8000;

/** What the server at this port makes of a key. */
export type Standing = "steers" | "reads" | "locked" | "closed" | "away";

export const key = new Cell<string | null>(null);
/** The key of a link is stored only once it is proven, or any site could replace a good one. */
let unstored: string | null = null;

export function followKey(): void {
  const update = (): void => {
    const given = IN_LINK.exec(location.hash)?.[1];
    if (given !== undefined) {
      unstored = given;
      history.replaceState(null, "", "#/");
    }
    key.set(given ?? key.value ?? localStorage.getItem(STORED_AS));
  };
  update();
  addEventListener("hashchange", update);
}

/** Takes the key of a link that was opened later, perhaps in another tab. */
export function adoptStoredKey(): void {
  key.set(localStorage.getItem(STORED_AS));
}

/**
 * Anyone may take the port once the server has left it, and a page that holds no connection does
 * not see it leave. So before every call the server must show that it knows the key.
 */
export async function provenKey(): Promise<string> {
  const secret = key.value;
  const standing = await standingOf(secret);
  if (secret !== null && (standing === "steers" || standing === "reads")) return secret;
  throw new ServerUnavailable("cannot reach the server");
}

/** The key itself is not sent. */
export async function standingOf(secret: string | null): Promise<Standing> {
  if (secret === null) return "locked";
  const challenge = crypto.randomUUID();
  const answer = await fetch(`/proof/${challenge}`, { signal: AbortSignal.timeout(PROOF_MS) })
    .then(async (response) => ({ status: response.status, text: await response.text() }))
    .catch(() => null);
  if (answer === null) return "away";
  if (answer.status === CLOSED_STATUS) return "closed";

  const [ofSteering, ofReading] = answer.text.split("\n");
  const proof = await signature(secret, challenge);
  if (proof !== ofSteering && proof !== ofReading) return "locked";
  if (secret === unstored) {
    unstored = null;
    // A read-only link does not replace a key that still steers.
    const stored = localStorage.getItem(STORED_AS);
    const storedSteers = !!stored && (await signature(stored, challenge)) === ofSteering;
    if (!storedSteers) localStorage.setItem(STORED_AS, secret);
  }
  return proof === ofSteering ? "steers" : "reads";
}

async function signature(secret: string, challenge: string): Promise<string> {
  const encoder = new TextEncoder();
  const hmac = { name: "HMAC", hash: "SHA-256" };
  const signer = await crypto.subtle.importKey("raw", encoder.encode(secret), hmac, false, [
    "sign",
  ]);
  const bytes = new Uint8Array(await crypto.subtle.sign(hmac, signer, encoder.encode(challenge)));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}
