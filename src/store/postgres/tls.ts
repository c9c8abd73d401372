/** How a URL asks for its connection to be protected, read as libpq and so `psql` read it. */
import { existsSync, readFileSync } from "node:fs";
import { isIP } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { checkServerIdentity, type ConnectionOptions, type PeerCertificate } from "node:tls";
import { InputError } from "../../core/errors.js";
import { systemCause } from "../../system/system-error.js";

/** One way to connect: in clear text, or with these options of TLS. */
export type Way = false | ConnectionOptions;

export interface Protection {
  /** To be tried in order. */
  ways: Way[];
  /** Set where TLS is asked for, and yet an impostor could pass for the database. */
  warning: string | null;
}

const MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full", "no-verify"];
/** Of these libpq knows only `true`. The others, like `no-verify`, are the Node driver's. */
const MODE_OF_SSL: Record<string, string> = { true: "require", 1: "require", 0: "disable" };
const DEFAULT_FILES = {
  sslrootcert: "root.crt",
  sslcrl: "root.crl",
  sslcert: "postgresql.crt",
  sslkey: "postgresql.key",
};
/** Where OpenSSL finds the system's authorities on Debian, Red Hat, SUSE and Alpine. */
const SYSTEM_ROOTS = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** The parameters of a URL that are dealt with here, and that the driver would read otherwise. */
export const TLS_PARAMETERS = ["ssl", "sslmode", "sslnegotiation", ...Object.keys(DEFAULT_FILES)];

export function protectionOf(url: URL): Protection {
  const { searchParams: given } = url;
  const host = given.get("host") || decodeURIComponent(url.hostname) || process.env.PGHOST;
  if (host?.startsWith("/")) return { ways: [false], warning: null };

  const asked = askedMode(given);
  const mode = asked ?? "prefer";
  if (!MODES.includes(mode)) {
    const warning = `the database's sslmode "${mode}" is unknown, and is taken for verify-full`;
    return { ways: waysOf("verify-full", given), warning };
  }
  const ways = waysOf(mode, given);
  const namesFiles = Object.keys(DEFAULT_FILES).some((name) => given.has(name));
  const expectsChecks =
    (asked !== undefined && asked !== "disable" && asked !== "no-verify") ||
    (namesFiles && !given.get("sslmode"));
  const gap = expectsChecks ? gapOf(ways) : null;
  const remedy = "put sslmode=verify-full in its URL to be sure of the server";
  return { ways, warning: gap && `with sslmode=${mode}, as in psql, ${gap}; ${remedy}` };
}

function askedMode(given: URLSearchParams): string | undefined {
  const ssl = given.get("ssl") ?? "";
  const mode = given.get("sslmode") || (MODE_OF_SSL[ssl] ?? ssl) || process.env.PGSSLMODE;
  if (setting(given, "sslrootcert") !== "system") {
    return mode || (given.get("sslnegotiation") === "direct" ? "require" : undefined);
  }
  if (!mode || mode === "verify-full") return "verify-full";
  throw new InputError(`sslrootcert=system needs sslmode=verify-full, and not ${mode}`);
}

function waysOf(mode: string, given: URLSearchParams): Way[] {
  if (mode === "disable") return [false];
  const own = ownCertificate(given);
  const unchecked = { ...own, rejectUnauthorized: false };
  if (mode === "no-verify") return [unchecked];

  const rootPath = rootPathOf(given);
  const ca = readIfThere(rootPath);
  const checkName = mode === "verify-full" ? checkHost : anyHost;
  const crl = ca && readIfThere(pathOf(given, "sslcrl"));
  const tls = ca === undefined ? unchecked : { ...own, ca, crl, checkServerIdentity: checkName };
  if (mode === "allow") return [false, tls];
  if (mode === "prefer") return [tls, false];
  if (mode === "require" && ca === undefined) return [tls];

  const isPinned = given.get("sslrootcert") && given.get("sslrootcert") !== "system";
  if (isPinned && ca === undefined) throw new InputError(`sslrootcert ${rootPath} does not exist`);
  if (isPinned || crl !== undefined) return [tls];
  // Beyond libpq: URLs of earlier releases count on the authorities that Node trusts.
  const byNode = { ...own, checkServerIdentity: checkHost };
  return ca === undefined ? [byNode] : [tls, byNode];
}

function gapOf(ways: Way[]): string | null {
  const tls = ways.filter((way) => way !== false);
  if (tls.length < ways.length) return "the database may be reached in clear text";
  if (tls.some((way) => way.rejectUnauthorized === false)) {
    return "the database's certificate is not checked";
  }
  const takesAnyHost = tls.some((way) => way.checkServerIdentity === anyHost);
  return takesAnyHost ? "the name in the database's certificate is not checked" : null;
}

function ownCertificate(given: URLSearchParams): ConnectionOptions {
  const certPath = pathOf(given, "sslcert");
  const cert = readIfThere(certPath);
  if (cert === undefined) return {};
  const keyPath = pathOf(given, "sslkey");
  const key = readIfThere(keyPath);
  if (key === undefined) throw new InputError(`${certPath} has no key at ${keyPath}; set sslkey`);
  return { cert, key, passphrase: given.get("sslpassword") ?? undefined };
}

function anyHost(): undefined {
  return undefined;
}

/** Unlike Node, libpq also takes an address that is written as a name in the certificate. */
function checkHost(host: string, certificate: PeerCertificate): Error | undefined {
  const names = certificate.subjectaltname?.split(", ") ?? [];
  const listsAddresses = names.some((name) => name.startsWith("IP Address:"));
  const isNamed =
    names.includes(`DNS:${host}`) || (!listsAddresses && certificate.subject?.CN === host);
  return isIP(host) !== 0 && isNamed ? undefined : checkServerIdentity(host, certificate);
}

function setting(given: URLSearchParams, name: string): string | undefined {
  return given.get(name) || process.env[`PG${name.toUpperCase()}`] || undefined;
}

function pathOf(given: URLSearchParams, name: keyof typeof DEFAULT_FILES): string {
  return setting(given, name) ?? join(homedir(), ".postgresql", DEFAULT_FILES[name]);
}

function rootPathOf(given: URLSearchParams): string {
  const path = pathOf(given, "sslrootcert");
  if (path !== "system") return path;
  return process.env.SSL_CERT_FILE || (SYSTEM_ROOTS.find((one) => existsSync(one)) ?? "");
}

function readIfThere(path: string): string | undefined {
  try {
    return existsSync(path) ? readFileSync(path, "utf8") : undefined;
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${systemCause(error)}`);
  }
}
