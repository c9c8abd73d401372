/** What the dashboard's port answers: its own files to anyone on loopback, and data to its pages. */
import { readFileSync } from "node:fs";
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { CLOSED_STATUS } from "../../api/insight.js";
import { packagePath } from "../../system/package-path.js";
import { orNull } from "../../system/system-error.js";
import { proofsOf, type Secrets } from "./keys.js";

/** Read as the server starts, so that its pages match its API whatever becomes of the package. */
const FILES = new Map([
  ["/", webFile("index.html", "text/html; charset=utf-8")],
  ["/app.js", webFile("app.js", "text/javascript; charset=utf-8")],
  ["/app.css", webFile("app.css", "text/css; charset=utf-8")],
  ["/icon.svg", webFile("icon.svg", "image/svg+xml")],
]);

const MISSING = "the dashboard's files are missing; install snug again, and restart the server";

const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = new Map([
  ["content-security-policy", CONTENT_POLICY.join("; ")],
  ["cache-control", "no-store"],
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["x-content-type-options", "nosniff"],
]);

/** Any port passes, because a tunnel may end at any. A rebound DNS name does not. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;
const PROOF_PATH = /^\/proof\/([\w-]{16,64})$/;

export function dashboardListener(secrets: Secrets, api: RequestListener): RequestListener {
  return (incoming, outgoing) => {
    for (const [name, value] of HEADERS) outgoing.setHeader(name, value);
    const path = incoming.url?.split("?")[0] ?? "";
    if (!isFromOwnPage(incoming, path)) return sendText(outgoing, 403, "forbidden");
    if (path.startsWith("/v1/")) return api(incoming, outgoing);

    const challenge = PROOF_PATH.exec(path)?.[1];
    if (challenge) return sendText(outgoing, 200, proofsOf(secrets, challenge).join("\n"));
    const file = FILES.get(path);
    if (file === undefined) return sendText(outgoing, 404, "not found");
    if (file.bytes === null) return sendText(outgoing, 500, MISSING);
    outgoing.writeHead(200, { "content-type": file.type }).end(file.bytes);
  };
}

/** Takes the place of `dashboardListener` once its links are void. */
export function sayClosed(_: IncomingMessage, outgoing: ServerResponse): void {
  sendText(outgoing.setHeaders(HEADERS), CLOSED_STATUS, "this dashboard is closed");
}

function webFile(name: string, type: string): { bytes: Buffer | null; type: string } {
  return { bytes: orNull(() => readFileSync(packagePath(`dist/web/${name}`))), type };
}

/** A link from elsewhere may lead to the page itself, which holds no data. */
function isFromOwnPage({ headers }: IncomingMessage, path: string): boolean {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  if (!LOOPBACK_HOST.test(host)) return false;
  if (origin !== undefined && origin !== `http://${host}`) return false;
  return path === "/" || site === "none" || site === "same-origin";
}

function sendText(outgoing: ServerResponse, status: number, text: string): void {
  outgoing.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}
