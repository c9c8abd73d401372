import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from "vitest";
import { connectTo } from "../../src/store/postgres/connection.js";
import { protectionOf } from "../../src/store/postgres/tls.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { needPostgres, Postgres, psqlPath, query } from "../support/postgres.js";

type Env = Record<string, string>;
type Case = [database: string, parameters: string, env?: Env];

const MODES = ["", "disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const USES_TLS = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";
const ACCESS = `
local all all trust
hostssl tls_only all 127.0.0.1/32 trust
hostnossl clear_only all 127.0.0.1/32 trust
hostssl by_certificate all 127.0.0.1/32 cert
host postgres,either all 127.0.0.1/32 trust
`;

describe.runIf(needPostgres() && needProgram("openssl", "openssl"))("a database's TLS", () => {
  let cluster: Postgres;
  let folder: string;
  const file = (name: string) => join(folder, name);
  const urlOf = (database: string, parameters: string) =>
    `postgres://snug@127.0.0.1:${cluster.port}/${database}?${parameters}`.replace(/[?&]$/, "");

  function openssl(args: string) {
    execFileSync("openssl", args.trim().split(" "), { cwd: folder, stdio: "pipe" });
  }

  function certify(name: string, subject: string, more = "") {
    const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
    openssl(`req -x509 ${key} -subj /CN=${subject} -out ${name}.crt ${more}`);
  }

  /** A home folder with these files in its `.postgresql`. */
  function homeWith(name: string, files: Env) {
    mkdirSync(file(`${name}/.postgresql`), { recursive: true });
    for (const [to, from] of Object.entries(files)) {
      cpSync(file(from), file(`${name}/.postgresql/${to}`));
    }
    return { HOME: file(name) };
  }

  function serve(certificate: string | null) {
    return cluster.restartWith({
      "pg_hba.conf": ACCESS,
      "postgresql.auto.conf": `ssl = ${certificate !== null}\nssl_ca_file = 'ca.crt'\n`,
      "ca.crt": readFileSync(file("ca.crt")),
      "server.crt": readFileSync(file(`${certificate ?? "right"}.crt`)),
      "server.key": readFileSync(file(`${certificate ?? "right"}.key`)),
    });
  }

  function byPsql([database, parameters, env]: Case) {
    const args = ["-XAtw", "-c", USES_TLS, urlOf(database, parameters)];
    return promisify(execFile)(psqlPath(), args, { env: { HOME: folder, ...env } }).then(
      ({ stdout }) => (stdout === "t\n" ? "tls" : "clear"),
      () => "refused",
    );
  }

  async function bySnug([database, parameters, env]: Case) {
    for (const [name, value] of Object.entries({ HOME: folder, ...env })) vi.stubEnv(name, value);
    const connected = await connectTo(urlOf(database, parameters), () => {}).catch(() => null);
    vi.unstubAllEnvs();
    if (connected === null) return "refused";
    const { rows } = await connected.client.query(USES_TLS);
    await connected.client.end();
    return rows[0].ssl ? "tls" : "clear";
  }

  /** Returns the outcomes that were seen. */
  async function expectAsPsql(cases: Case[]) {
    const [ours, theirs]: Env[] = [{}, {}];
    for (const one of cases) {
      const name = JSON.stringify(one);
      [ours[name], theirs[name]] = await Promise.all([bySnug(one), byPsql(one)]);
    }
    expect(ours).toEqual(theirs);
    return [...new Set(Object.values(theirs))].sort();
  }

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "snug-tls-"));
    const signed = "-CA ca.crt -CAkey ca.key";
    certify("ca", "ca");
    certify("other", "other");
    certify("self", "self", "-addext subjectAltName=IP:127.0.0.1");
    certify("right", "right", `${signed} -addext subjectAltName=IP:127.0.0.1`);
    certify("wrong", "127.0.0.1", `${signed} -addext subjectAltName=IP:127.0.0.2`);
    certify("plain", "127.0.0.1", signed);
    certify("client", "snug", signed);
    openssl("pkey -in client.key -aes128 -passout pass:sesame -out locked.key");
    writeFileSync(file("index"), "");
    writeFileSync(file("ca.conf"), "[own]\ndatabase = index\n");
    const authority = "ca -config ca.conf -name own -md sha256 -cert ca.crt -keyfile ca.key";
    openssl(`${authority} -gencrl -crldays 1 -out none.crl`);
    openssl(`${authority} -revoke plain.crt`);
    openssl(`${authority} -gencrl -crldays 1 -out plain.crl`);
    cluster = await Postgres.create({ socket: true });
    for (const name of ["either", "tls_only", "clear_only", "by_certificate"]) {
      await query(cluster.url("postgres"), `create database ${name}`);
    }
  });
  afterEach(() => void vi.unstubAllEnvs());
  afterAll(async () => {
    await cluster.remove();
    rmSync(folder, { recursive: true });
  });

  it.each([
    ["no TLS", null],
    ["a self-signed certificate", "self"],
    ["a certificate for another host", "wrong"],
    ["a good certificate", "right"],
  ])("is as psql's in every mode, where it has %s", async (_, certificate) => {
    await serve(certificate);
    const rooted = homeWith("rooted", { "root.crt": "ca.crt" });
    const cases = MODES.flatMap((mode): Case[] => {
      const asked = mode && `sslmode=${mode}`;
      return [
        ["either", asked],
        ["tls_only", asked],
        ["clear_only", asked],
        ["either", `sslrootcert=${file("ca.crt")}&${asked}`],
        ["tls_only", `sslrootcert=${file("other.crt")}&${asked}`],
        ["either", "", { ...rooted, ...(mode && { PGSSLMODE: mode }) }],
      ];
    });
    const outcomes = ["clear", "refused", ...(certificate ? ["tls"] : [])];
    expect(await expectAsPsql(cases)).toEqual(outcomes);
  });

  it("is as psql's for client certificates, sockets and the other settings", async () => {
    await serve("plain");
    const own = (key: string) => `sslcert=${file("client.crt")}&sslkey=${file(key)}`;
    const known = { "postgresql.crt": "client.crt", "postgresql.key": "client.key" };
    const outcomes = await expectAsPsql([
      ["by_certificate", ""],
      ["by_certificate", own("client.key")],
      ["by_certificate", own("absent.key")],
      ["by_certificate", `${own("locked.key")}&sslpassword=sesame`],
      ["by_certificate", `${own("locked.key")}&sslpassword=wrong`],
      ["by_certificate", "", homeWith("known", known)],
      ["by_certificate", "", { PGSSLCERT: file("client.crt"), PGSSLKEY: file("client.key") }],
      ["tls_only", `sslcert=${file("other.crt")}&sslkey=${file("other.key")}`],
      ["either", `sslcert=${file("absent.crt")}`],
      ["either", `host=${cluster.root}&sslmode=verify-full`],
      ["either", `host=${cluster.root}`, { PGSSLMODE: "require" }],
      ["either", `sslmode=verify-ca&sslrootcert=${file("ca.crt")}&sslcrl=${file("none.crl")}`],
      [
        "either",
        "sslmode=require",
        homeWith("revoking", { "root.crt": "ca.crt", "root.crl": "plain.crl" }),
      ],
      ["either", "ssl=true"],
      ["clear_only", "ssl=true"],
      ["either", "sslmode=require", { PGSSLMODE: "disable" }],
      ["either", "sslmode=verify-full", { PGSSLROOTCERT: file("ca.crt") }],
      ["either", "sslmode=require", { PGSSLROOTCERT: file("other.crt") }],
      ["either", `sslmode=require&sslrootcert=${file("absent.crt")}`],
      ["either", `sslmode=verify-ca&sslrootcert=${file("absent.crt")}`],
    ]);
    expect(outcomes).toEqual(["clear", "refused", "tls"]);
  });

  // Only psql 16 and later know `system`, and the rest is beyond every psql.
  it("takes the system's authorities, and the driver's own spellings", async () => {
    await serve("right");
    const trusting = (name: string) => ({ SSL_CERT_FILE: file(name) });
    const doubting = homeWith("doubting", { "root.crt": "other.crt" });
    const expected: [Case, string][] = [
      [["either", "sslrootcert=system", trusting("ca.crt")], "tls"],
      [["either", "sslrootcert=system", trusting("other.crt")], "refused"],
      [["either", "sslrootcert=system&sslmode=require", trusting("ca.crt")], "refused"],
      [["either", "sslmode=no-verify", doubting], "tls"],
      [["either", "ssl=no-verify"], "tls"],
      [["either", "", { PGSSLMODE: "no-verify" }], "tls"],
      [["clear_only", "sslmode=no-verify"], "refused"],
      [["either", "ssl=1"], "tls"],
      [
        [
          "either",
          "",
          homeWith("stranger", { "postgresql.crt": "other.crt", "postgresql.key": "other.key" }),
        ],
        "clear",
      ],
      [["either", "ssl=0"], "clear"],
      [["either", "sslmode=require&uselibpqcompat=true"], "tls"],
      [["either", `sslmode=required&sslrootcert=${file("ca.crt")}`], "tls"],
      [["either", "sslmode=required"], "refused"],
    ];
    for (const [one, outcome] of expected) expect(await bySnug(one), one[1]).toBe(outcome);
  });

  it("still starts a server on the authorities that Node trusts", async () => {
    await serve("right");
    const home = new Home();
    const start = ["server", "start", "--database", urlOf("tls_only", "sslmode=verify-full")];
    expect((await home.snug(start)).stderr).toContain("name its authority with sslrootcert");

    const doubting = homeWith("doubting", { "root.crt": "other.crt" });
    const env = { ...doubting, NODE_EXTRA_CA_CERTS: file("ca.crt") };
    const { status, stderr } = await home.snug(start, { env });
    expect({ status, stderr }).toEqual({ status: 0, stderr: expect.not.stringMatching(/warn/i) });
  });

  it("warns whoever starts a server that checks less than it did, and its log", async () => {
    await serve("self");
    const home = new Home();
    const url = urlOf("tls_only", "sslmode=require&sslpassword=sesame");
    const warning = /certificate is not checked; put sslmode=verify-full in its URL/;
    expect((await home.snug(["server", "start", "--database", url])).stderr).toMatch(warning);
    expect(await home.ok(["run", "--", "echo", "stored"])).toBe("stored\n");
    const status = await home.ok(["server", "status"]);
    expect(status).toMatch(warning);
    expect(status).not.toContain("sesame");
    expect(readFileSync(join(home.env.SNUG_HOME!, "server.log"), "utf8")).toMatch(warning);
  });

  it.each([
    ["", null],
    ["sslmode=disable", null],
    ["sslmode=no-verify", null],
    ["sslmode=verify-full", null],
    ["sslmode=verify-ca", null],
    ["sslmode=require&host=/run/postgresql", null],
    ["sslmode=allow", "clear text"],
    ["sslmode=prefer", "clear text"],
    ["sslrootcert=CA", "clear text"],
    ["sslmode=require", "certificate is not checked"],
    ["ssl=true", "certificate is not checked"],
    ["sslmode=require&sslrootcert=CA", "the name in"],
    ["sslmode=verify-ca&sslrootcert=CA", "the name in"],
    ["sslmode=verify_full", "is unknown"],
  ])("with ?%s warns of %s", (parameters, gap) => {
    vi.stubEnv("HOME", folder);
    const url = urlOf("either", parameters.replace("CA", file("ca.crt")));
    const naming = expect.stringMatching(`${gap}.*verify-full`);
    expect(protectionOf(new URL(url)).warning).toEqual(gap && naming);
  });
});
