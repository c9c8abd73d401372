/** Keeps waiting clients from using up the server's descriptors. */
import type { Server } from "node:http";
import type { Socket } from "node:net";

/** A client takes these calls up again by itself, however often they break. */
const RESUMED = /^\/v1\/(watch$|runs\/\d+\/log\?)/;

/**
 * Above `most` connections, cuts the one that has idled or waited longest. Refusing the newest
 * would shut out the very calls that end a wait, such as a cancel.
 */
export function takeTurns(http: Server, most: number): void {
  const open = new Set<Socket>();
  /** The oldest comes first. */
  const spare = new Set<Socket>();
  const forget = (socket: Socket): void => {
    open.delete(socket);
    spare.delete(socket);
  };

  http.on("connection", (socket: Socket) => {
    open.add(socket.on("close", () => forget(socket)));
    for (const oldest of spare) {
      if (open.size <= most) break;
      forget(oldest.destroy());
    }
  });
  http.on("request", ({ socket, url = "" }, outgoing) => {
    spare.delete(socket);
    if (RESUMED.test(url)) spare.add(socket);
    outgoing.on("finish", () => open.has(socket) && spare.add(socket));
  });
}
