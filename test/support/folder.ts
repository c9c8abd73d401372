import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder for a test that starts no server. It has the file methods of `Home`. */
export function tempFolder() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "snug-test-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const path = (name: string) => join(root, name);
  const write = (name: string, content: string | Buffer) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  };
  return { root, path, write };
}

export type Folder = Pick<ReturnType<typeof tempFolder>, "path" | "write">;
