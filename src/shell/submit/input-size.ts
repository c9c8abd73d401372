import { lstatSync, opendirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../../core/errors.js";
import { errorCode, systemCause } from "../../system/system-error.js";
import { say } from "../output/print.js";

/** The most entries that are visited beneath one `--input` folder. */
const INPUT_FOLDER_ENTRIES = 100_000;

/** Measures `--input` paths, each once. Undefined is unknown, which a partial sum would hide. */
export class InputSizer {
  private readonly sizes = new Map<string, number | undefined>();

  constructor(
    private readonly cwd: string,
    /** An earlier run may yet write the inputs, so a missing one is no mistake. */
    private readonly mayBeMissing: boolean,
    private readonly tell = say,
  ) {}

  totalBytes(paths: string[]): number | undefined {
    if (paths.length === 0) return undefined;
    const sizes = paths.map((path) => this.bytesOf(resolve(this.cwd, path)));
    if (!sizes.every((size) => size !== undefined)) return undefined;
    return sizes.reduce((sum, size) => sum + size, 0);
  }

  private bytesOf(path: string): number | undefined {
    if (!this.sizes.has(path)) this.sizes.set(path, this.measure(path));
    return this.sizes.get(path);
  }

  private measure(path: string): number | undefined {
    try {
      const stats = statSync(path);
      if (stats.isDirectory()) return folderBytes(path, this.tell);
      return stats.isFile() ? stats.size : undefined;
    } catch (error) {
      if (this.mayBeMissing && errorCode(error) === "ENOENT") return undefined;
      throw new InputError(`--input ${path}: ${systemCause(error)}`);
    }
  }
}

/** Links to files count as their targets. Links to folders are not followed, so no walk loops. */
function folderBytes(root: string, tell: typeof say): number | undefined {
  const folders: Buffer[] = [Buffer.from(root)];
  let totalBytes = 0;
  let visited = 0;
  for (const folder of folders) {
    for (const path of entriesOf(folder)) {
      visited += 1;
      if (visited > INPUT_FOLDER_ENTRIES) {
        tell(`--input ${root} has over ${INPUT_FOLDER_ENTRIES} entries, so its size is not used`);
        return undefined;
      }
      const entry = lstatSync(path, { throwIfNoEntry: false });
      if (entry?.isDirectory()) folders.push(path);
      const target = entry?.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : entry;
      if (target?.isFile()) totalBytes += target.size;
    }
  }
  return totalBytes;
}

/** Paths are bytes here, as the names within a folder need not be UTF-8. */
function* entriesOf(folder: Buffer): Generator<Buffer> {
  const listing = opendirSync(folder, { encoding: "latin1" });
  try {
    for (let entry = listing.readSync(); entry !== null; entry = listing.readSync()) {
      yield Buffer.concat([folder, Buffer.from(`/${entry.name}`, "latin1")]);
    }
  } finally {
    listing.closeSync();
  }
}
