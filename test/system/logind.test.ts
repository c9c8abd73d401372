import { userInfo } from "node:os";
import { expect, test } from "vitest";
import { doomedUnitOf } from "../../src/system/logind.js";
import { folderOf } from "../config/folder.js";

const { uid, username } = userInfo();
const SLICE = `/user.slice/user-${uid}.slice`;
const SESSION = `0::${SLICE}/session-4.scope`;
const SESSION_V1 = `4:memory:/user.slice\n1:name=systemd:${SLICE}/session-4.scope`;
const TERMINAL = `0::${SLICE}/user@${uid}.service/app.slice/tmux-spawn-1.scope`;

const MAIN = "etc/systemd/logind.conf";
// The tests may run as root, whom logind spares unless it is told whom else to spare.
const KILLS = { [MAIN]: "[Login]\nKillExcludeUsers=other\nKillUserProcesses=yes\n" };
const BUILT_IN = { [MAIN]: "KillExcludeUsers=other\n#KillUserProcesses=yes\n" };
const SINGLED_OUT = { [MAIN]: `KillExcludeUsers=other\nKillOnlyUsers=other ${username}\n` };
const DROP_IN = { [`${MAIN}.d/a.conf`]: "KillUserProcesses=no" };
const LINGERS = { [`var/lib/systemd/linger/${username}`]: "" };

function doomed(cgroup: string, files: Record<string, string>) {
  return doomedUnitOf(7, folderOf({ "proc/7/cgroup": `${cgroup}\n`, ...files }));
}

test.each([
  ["spares a session by default", SESSION, {}, undefined],
  ["ends it under KillUserProcesses", SESSION, KILLS, "session"],
  ["ends it under cgroup v1 too", SESSION_V1, KILLS, "session"],
  ["ends it where that is built in", SESSION, BUILT_IN, "session"],
  ["ends that of a user who is singled out", SESSION, SINGLED_OUT, "session"],
  ["ends it in spite of linger", SESSION, { ...KILLS, ...LINGERS }, "session"],
  ["obeys a drop-in", SESSION, { ...KILLS, ...DROP_IN }, undefined],
  ["ends the user's manager", TERMINAL, {}, "manager"],
  ["spares one that lingers", TERMINAL, { ...KILLS, ...LINGERS }, undefined],
  ["spares a system service", "0::/system.slice/cron.service", KILLS, undefined],
])("a logout %s", (_, cgroup, files, kind) => {
  expect(doomed(cgroup, files)?.kind).toBe(kind);
});

test("a logout spares root's session under KillUserProcesses", () => {
  const session = "0::/user.slice/user-0.slice/session-4.scope";
  expect(doomed(session, { [MAIN]: "KillUserProcesses=yes\n" })).toBeNull();
});

test("after su, it is the linger of the user who logged in that counts", () => {
  const [id, user] = uid === 65534 ? [0, "root"] : [65534, "nobody"];
  const terminal = `0::/user.slice/user-${id}.slice/user@${id}.service/app.slice/a.scope`;
  expect(doomed(terminal, LINGERS)).toEqual({ kind: "manager", user });
});
