import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parseAddress } from "../../src/client/address.js";
import { hostAndPort, listenSettingsOf } from "../../src/config/listen.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { freePort } from "../support/ports.js";
import { listening } from "./support.js";

it("runs commands on the server that SNUG_SERVER names, in that machine's environment", async () => {
  const { address, envOf } = await listening();
  const laptop = new Home();
  const env = {
    ...envOf("submit"),
    SNUG_SERVER: `http://127.0.0.1:${await freePort()},${address}`,
    MINE: "1",
  };
  const script = 'echo "${MINE:-unset} $GIVEN $(cat)"; sleep 3; exit 3';
  const args = ["run", "--env", "GIVEN=2", "--stdin", "-", "-c", script];
  expect(await laptop.snug(args, { env, input: "in" })).toMatchObject({
    status: 3,
    stdout: "unset 2 in\n",
  });

  expect(await laptop.ok(["submit", "--cwd", "/only/there", "--", "true"], { env })).toBe("2\n");
  expect(await laptop.ok(["server", "status"], { env })).toContain(address);
  expect((await laptop.snug(["server", "stop"], { env })).stderr).toContain(
    "acts on the local server",
  );
  expect((await laptop.snug(["cancel", "1"], { env: envOf("read") })).stderr).toContain(
    "takes a submit token",
  );
  expect((await laptop.snug(["ls"], { env: { ...env, SNUG_TOKEN: "" } })).stderr).toContain(
    "needs SNUG_TOKEN",
  );
  expect((await laptop.snug(["ls"], { env: { ...env, SNUG_TOKEN: "x" } })).stderr).toContain(
    "does not know that token",
  );
  expect(existsSync(laptop.env.SNUG_HOME!)).toBe(false);
});

it("names each address when none answers", async () => {
  const address = `http://127.0.0.1:${await freePort()}`;
  const result = await new Home().snug(["ls"], { env: { SNUG_SERVER: address, SNUG_TOKEN: "x" } });
  expect(result).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${address}: connect ECONNREFUSED`),
  });
});

it("listens beyond loopback only with TLS or --insecure", () => {
  const settings = (listen: string, rest = {}) =>
    listenSettingsOf({ listen: hostAndPort.parse(listen, "/"), ...rest });
  expect(settings("7070")).toEqual({ host: "127.0.0.1", port: 7070, tls: null });
  expect(settings("[::1]:0")!.host).toBe("::1");
  for (const open of ["0.0.0.0:1", "[::]:1", "127.0.0.1.example.org:1"]) {
    expect(() => settings(open)).toThrow("or --insecure");
    expect(settings(open, { insecure: true })!.tls).toBeNull();
    expect(settings(open, { tls_cert: "/c", tls_key: "/k" })!.tls).not.toBeNull();
  }
  expect(() => settings("1", { tls_cert: "/c" })).toThrow("give both");
  expect(() => settings("host:70000")).toThrow("give HOST:PORT");
});

it.each([
  ["build-1:7070", "not a server's address"],
  ["https://build-1/snug", "not a server's address"],
  ["https://me:secret@build-1", "holds a login"],
  ["https://build-1#sha256=abc", "64 hex digits"],
  [`http://build-1#sha256=${"a".repeat(64)}`, "after https"],
])("refuses the address %s", (text, cause) => {
  expect(() => parseAddress(text)).toThrow(cause);
});

describe.runIf(needProgram("openssl", "openssl"))("TLS", () => {
  async function certificate(home: Home, name: string, signer = "") {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    const subject = `-subj /CN=${name} -addext subjectAltName=IP:127.0.0.1`;
    const signed = signer && `-CA ${signer}.pem -CAkey ${signer}.key`;
    expect(
      (await home.shell(`openssl req -x509 ${key} ${subject} ${signed} -out ${name}.pem`)).status,
    ).toBe(0);
    return ["--tls-cert", home.path(`${name}.pem`), "--tls-key", home.path(`${name}.key`)];
  }

  it("pins a self-signed certificate in the command that joins a machine", async () => {
    const machine = new Home();
    const { home, url, envOf } = await listening(
      "--no-worker",
      ...(await certificate(machine, "own")),
    );
    const { stderr } = await home.snug(["token", "create", "--role", "worker"]);
    const worker = machine.start("bash", [
      "-c",
      `exec ${/snug worker .*/.exec(stderr)![0]} --cpus 2 --memory 2G`,
    ]);
    try {
      const env = envOf("submit");
      expect(await machine.ok(["run", "--wait-for-worker", "--", "echo", "hi"], { env })).toBe(
        "hi\n",
      );
      const at = async (address: string) =>
        (await machine.snug(["ls"], { env: { ...env, SNUG_SERVER: address } })).stderr;
      expect(await at(url)).toContain("its certificate is not trusted");
      expect(await at(`${url}#sha256=${"0".repeat(64)}`)).toContain(
        "not the one that the address pins",
      );
    } finally {
      worker.child.kill();
      await worker.done;
    }
  });

  it("trusts a certificate that the CA file signed, for its own host alone", async () => {
    const machine = new Home();
    await certificate(machine, "ca");
    const { url, address, envOf } = await listening(...(await certificate(machine, "leaf", "ca")));
    expect(address).toBe(url);
    const env = { ...envOf("read"), SNUG_CA_FILE: machine.path("ca.pem") };
    expect(await machine.ok(["ls", "--json"], { env })).toBe("[]\n");
    const misnamed = { ...env, SNUG_SERVER: url.replace("127.0.0.1", "localhost") };
    expect((await machine.snug(["ls"], { env: misnamed })).stderr).toContain(
      "ALTNAME_INVALID); use a host name that it was made for",
    );

    const start = (key: string) =>
      machine.snug([
        "server",
        "start",
        "--listen",
        "0",
        "--tls-cert",
        "leaf.pem",
        "--tls-key",
        key,
      ]);
    expect((await start("ca.key")).stderr).toContain("it is not the key of");
    expect((await start("none.key")).stderr).toContain("cannot read it");
  });
});
