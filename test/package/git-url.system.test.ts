import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { succeed } from "../integrations/support.js";
import { Home } from "../support/home.js";
import { needProgram } from "../support/needs.js";
import { CHECKOUT } from "./install.js";

/** snug's own set-up, around a build that takes no time. */
const REPOSITORY = {
  "package.json": JSON.stringify({
    name: "built",
    version: "1.0.0",
    type: "module",
    bin: "dist/built",
    files: ["dist"],
    scripts: { prepare: "node scripts/setup.js" },
  }),
  "package-lock.json": "{}",
  "scripts/sqlite/package.json": "{}",
  "scripts/build-types.js": "",
  "scripts/build.js": `import { cpSync } from "node:fs"; cpSync("src", "dist", { recursive: true });`,
  "src/built": "#!/bin/sh\necho works\n",
  "native/none": "",
};

test.runIf(needProgram("git", "git"))(
  "a global install from a git URL outlasts npm's temporary clone",
  async () => {
    const home = new Home();
    for (const [name, text] of Object.entries(REPOSITORY)) home.write(name, text);
    cpSync(join(CHECKOUT, "scripts/setup.js"), home.path("scripts/setup.js"));
    const { stdout } = await succeed(
      home,
      `git init -q; git add .; git -c user.name=a -c user.email=a@example.org commit -qm all
      npm install -g --offline --no-update-notifier --prefix ~/prefix "git+file://$PWD" >&2
      ~/prefix/bin/built`,
    );
    expect(stdout).toBe("works\n");
  },
);
