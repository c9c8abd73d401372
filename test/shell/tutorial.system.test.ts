import { expect, test } from "vitest";
import { followPage } from "../integrations/support.js";
import { needProgram } from "../support/needs.js";
import { UserHome, users } from "../support/users.js";

const hasXz = needProgram("xz", "xz-utils");

test.runIf(hasXz).each(users().slice(-1))("the tutorial does what it says, as %s", async (user) => {
  const home = new UserHome(user);
  // The page moves the home here, and its server must end with the test.
  home.env.SNUG_HOME = home.path("state");
  const { stdout, stderr } = await followPage(home, "tutorial.md");
  const [first, second] = stderr.match(/^snug: batch .*/gm)!;
  expect(stderr).toMatch(/run 1 of "xz" succeeded in .*; peak .* of 50 MB granted/);
  expect(first).toMatch(/: 8 succeeded in /);
  expect(stdout).toMatch(/^need +\d+ MB/m);
  expect(second).toMatch(/: 8 succeeded in (?!.*killed)/);
  expect(stdout).toMatch(/^waiting: needs 100 MB; .* has 50 MB free and is held for it/m);
  expect(stdout).toMatch(/CRC64 +part00\.xz$/m);
});
