// Real logins and logouts, under the distribution's systemd, logind and pam_systemd.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { canBootGuest, GUEST } from "../support/guest.js";
import { need, needProgram } from "../support/needs.js";
import { CHECKOUT } from "../runner/package-copy.js";

const GUEST_TIMEOUT_S = 1200;
const INSTALLED = ["package.json", "dist", "native"];

const canLogIn =
  canBootGuest() &&
  needProgram("loginctl", "systemd") &&
  needProgram("dbus-daemon", "dbus") &&
  need(existsSync("/usr/share/pam-configs/systemd"), "install the package libpam-systemd") &&
  need(existsSync("/usr/lib/systemd/user/dbus.socket"), "install the package dbus-user-session");

describe.runIf(canLogIn)("logging out of systemd", () => {
  let folder: string;
  const seen = (name: string) => readFileSync(join(folder, "seen", name), "utf8").trim();
  const check = (step: string, name: string) =>
    JSON.parse(seen(step)).checks.find((it) => it.name === name);
  const outcomes = (step: string) =>
    Object.fromEntries(
      JSON.parse(seen(step)).map((run) => [run.job, run.attempts.map((it) => it.outcome)]),
    );

  beforeAll(
    async () => {
      folder = mkdtempSync(join(tmpdir(), "snug-logout-"));
      for (const script of ["boot.sh", "story.sh"]) {
        cpSync(join(import.meta.dirname, script), join(folder, script));
      }
      const run = promisify(execFile);
      await run("tar", ["-chf", join(folder, "snug.tar"), "-C", CHECKOUT, ...INSTALLED]);
      const env = { ...process.env, CGROUP2_GUEST_TIMEOUT: String(GUEST_TIMEOUT_S) };
      await run(GUEST, ["bash", "boot.sh", process.execPath], { cwd: folder, env });
    },
    (GUEST_TIMEOUT_S + 60) * 1000,
  );
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  describe("without linger", () => {
    test("a run stays in its session, and goes on", () => {
      expect(seen("ada.plain.fate")).toMatch(/\/session-\w+\.scope$/);
      expect(seen("ada.submit")).not.toContain("logging out");
    });

    test("doctor says so, and that linger would bring cgroup limits", () => {
      expect(check("ada.doctor", "logout").status).toBe("ok");
      expect(check("ada.doctor", "server").detail).toContain("limits by watchdog");
      expect(check("ada.doctor", "limits").status).toBe("limited");
      expect(check("ada.doctor", "limits").remedy).toContain("loginctl enable-linger");
    });
  });

  describe("with linger", () => {
    test("a run is limited in a scope of the user's manager, and goes on", () => {
      expect(seen("bob.plain.fate")).toMatch(/\/user@\d+\.service\/.*\.scope\/snug-\w+\/1\.1$/);
      expect(seen("bob.submit")).not.toContain("logging out");
    });

    test("doctor says so", () => {
      expect(check("bob.doctor", "logout").status).toBe("ok");
      expect(check("bob.doctor", "server").detail).toContain("limits by cgroup2");
      expect(check("bob.doctor", "limits").status).toBe("ok");
    });

    test("doctor warns once linger is taken from a running server", () => {
      const warning = { status: "limited", remedy: "run loginctl enable-linger bob" };
      expect(check("bob.doomed", "logout")).toMatchObject(warning);
    });
  });

  describe("under KillUserProcesses", () => {
    test("a worker without linger says that the logout will kill it", () => {
      expect(seen("cyd.doomed")).toMatch(/logging out will kill the worker.*enable-linger cyd/);
    });

    test("one with linger takes a scope, even without a controller, and goes on", () => {
      expect(seen("cyd.sheltered")).not.toContain("logging out");
      expect(seen("cyd.sheltered.fate")).toMatch(/\/user@\d+\.service\/.*\/snug-[\w-]+\.scope/);
    });
  });

  describe("a run that systemd stops is lost and rerun", () => {
    const RERUN = ["lost", "succeeded"];

    test("under the C keeper, even if it answers with a status of its own", () => {
      expect(outcomes("bob.runs")).toEqual({ plain: RERUN, trapping: RERUN });
    });

    test("under the Node keeper", () => {
      expect(Number(seen("ada.keepers"))).toBeGreaterThan(0);
      expect(outcomes("ada.runs")).toEqual({ plain: RERUN });
    });
  });
});
