import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { connect, type TLSSocket } from "node:tls";
import { InputError } from "../core/errors.js";
import type { Address } from "./address.js";
import { Untrusted } from "./errors.js";
import { nodeHttp } from "./node-http.js";

const HANDSHAKE_MS = 5000;

/** Connects with TLS, and gives a connection to a call only once its certificate has passed. */
export class TlsAgent extends nodeHttp().Agent {
  private readonly ca: Buffer | undefined;

  constructor(
    private readonly address: Address,
    caFile: string | undefined,
  ) {
    super({ keepAlive: true });
    this.ca = caFile === undefined ? undefined : readAuthority(caFile);
  }

  override createConnection(
    _: unknown,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    const { host, port } = this.address;
    const servername = isIP(host) === 0 ? host : undefined;
    // A pinned certificate need not be signed by anyone, so `distrust` gives the verdict.
    const socket = connect({ host, port, servername, ca: this.ca, rejectUnauthorized: false });
    const giveUp = setTimeout(() => socket.destroy(new Error("no answer")), HANDSHAKE_MS).unref();
    const fail = (error: Error): void => done?.(plainly(error), socket);
    socket.setNoDelay().unref();
    socket.once("error", fail).once("secureConnect", () => {
      clearTimeout(giveUp);
      const cause = this.distrust(socket);
      if (cause !== null) socket.destroy(new Untrusted(`${this.address.origin}: ${cause}`));
      else done?.(null, socket.off("error", fail).ref());
    });
  }

  private distrust(socket: TLSSocket): string | null {
    const { pin } = this.address;
    if (pin === null) {
      if (socket.authorized) return null;
      const code = String(socket.authorizationError);
      const remedy =
        code === "ERR_TLS_CERT_ALTNAME_INVALID"
          ? "use a host name that it was made for, or"
          : "set SNUG_CA_FILE, or use";
      return `its certificate is not trusted (${code}); ${remedy} the address that \`snug token create\` shows`;
    }
    const seen = socket.getPeerX509Certificate()?.fingerprint256.replaceAll(":", "").toLowerCase();
    return seen === pin ? null : "its certificate is not the one that the address pins";
  }
}

/** OpenSSL's own words for a plain HTTP answer name neither cause nor remedy. */
function plainly(error: NodeJS.ErrnoException): Error {
  const isPlain = /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(error.code ?? "");
  if (isPlain) error.message = "it does not speak TLS; if it was started so, use http://";
  return error;
}

function readAuthority(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new InputError(
      `cannot read the CA file ${path} (${(error as NodeJS.ErrnoException).code})`,
    );
  }
}
