import { tempFolder } from "../support/folder.js";

/** A folder of these files, which goes when the test ends. */
export function folderOf(files: Record<string, string | Buffer>) {
  const { root, write } = tempFolder();
  for (const [name, content] of Object.entries(files)) write(name, content);
  return root;
}
