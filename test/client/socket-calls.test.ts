/** The client's own HTTP, against Node's server. */
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type RequestListener, type ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { AnswerParser } from "../../src/client/answer-parser.js";
import { ConnectionBroken, ServerUnavailable } from "../../src/client/errors.js";
import { Transport } from "../../src/client/transport.js";

async function serve(listener: RequestListener) {
  const folder = mkdtempSync(join(tmpdir(), "snug-"));
  const socketPath = join(folder, "s");
  const connections: Socket[] = [];
  const server = createServer(listener).on("connection", (one) => connections.push(one));
  await once(server.listen(socketPath), "listening");
  const transport = new Transport({
    locate: () => ({ socketPath }),
    restore: (absence) => Promise.reject(new Error(absence)),
  });
  onTestFinished(() => {
    transport.close();
    server.close();
    rmSync(folder, { recursive: true });
  });
  return { transport, server, connections };
}

const echo: RequestListener = (incoming, outgoing) => {
  void json(incoming).then((body) => outgoing.end(JSON.stringify(body)));
};

it.each([
  ["content-length: 7\r\n\r\na\r\n0\r\nb", "a\r\n0\r\nb"],
  [
    "Transfer-Encoding: chunked\r\n\r\n2\r\n\r\n\r\nb\r\nhello world\r\n0\r\n\r\n",
    "\r\nhello world",
  ],
  ["Connection: close\r\n\r\n", ""],
])("reads the answer %j wherever it is split", (rest, body) => {
  const bytes = Buffer.from(`HTTP/1.1 200 OK\r\n${rest}`);
  for (let cut = 0; cut < bytes.length; cut += 1) {
    const parser = new AnswerParser();
    const first = parser.feed(bytes.subarray(0, cut));
    expect(parser.isDone).toBe(false);
    const read = Buffer.concat([...first, ...parser.feed(bytes.subarray(cut))]).toString();
    expect([parser.head?.statusCode, read, parser.isDone]).toEqual([200, body, true]);
  }
});

it.each(["SSH-2.0\r\n", "HTTP/1.1 200 OK\r\ncontent-length: x\r\n\r\n", "x".repeat(20_000)])(
  "refuses what is no answer (%#)",
  (text) => expect(() => new AnswerParser().feed(Buffer.from(text))).toThrow(ServerUnavailable),
);

it("uses one connection for calls in turn, and one each for calls at once", async () => {
  const { transport, connections } = await serve(echo);
  const call = (value: string) => transport.json("POST", "/", value);
  const long = "é".repeat(500_000);
  expect([await call(long), await call("b"), connections.length]).toEqual([long, "b", 1]);
  expect([await Promise.all(["c", "d"].map(call)), connections.length]).toEqual([["c", "d"], 2]);
});

it("tells a server that has gone from a call that broke", async () => {
  const { transport, server } = await serve(({ url, socket }, outgoing) => {
    if (url === "/early") socket.destroy();
    else outgoing.write("[1,", () => socket.destroy());
  });
  await expect(transport.json("GET", "/early")).rejects.toThrow(ConnectionBroken);
  await expect(transport.json("GET", "/late")).rejects.toThrow(ConnectionBroken);
  server.close();
  await expect(transport.json("GET", "/")).rejects.toThrow("gone");
});

it("holds the server back while a stream is not read, and loses nothing", async () => {
  const bytes = 8 * 2 ** 20;
  let answer: ServerResponse | undefined;
  const { transport } = await serve(({ url }, outgoing) => {
    if (url === "/long") (answer = outgoing).end(Buffer.alloc(bytes));
    else outgoing.end("0");
  });
  const stream = await transport.stream("GET", "/long", undefined);
  for (let turns = 0; turns < 100; turns += 1) await transport.json("GET", "/");
  expect(answer?.writableFinished).toBe(false);
  let read = 0;
  for await (const chunk of stream) read += chunk.length;
  expect(read).toBe(bytes);
});

it("closes the connection of a stream that is left or aborted", async () => {
  const { transport, connections } = await serve(({ url }, outgoing) => {
    if (url !== "/silent") outgoing.write("a");
  });
  for await (const chunk of await transport.stream("GET", "/", undefined)) if (chunk) break;

  const stop = new AbortController();
  const read = async (path: string) => {
    for await (const chunk of await transport.stream("GET", path, undefined, stop.signal)) {
      if (chunk) stop.abort();
    }
  };
  const ends = await Promise.allSettled([read("/silent"), read("/")]);
  ends.push(...(await Promise.allSettled([read("/")])));
  expect(ends).toMatchObject(Array(3).fill({ reason: { name: "AbortError" } }));
  await expect.poll(() => connections.every((one) => one.destroyed)).toBe(true);
});
