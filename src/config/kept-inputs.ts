/** An output file is emptied before its command starts, so it must be no run's input. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { InputError } from "../core/errors.js";
import { realPlace } from "../system/files.js";
import { orNull } from "../system/system-error.js";

/** What one run reads and writes. Relative inputs are in `cwd`, and the outputs are absolute. */
export interface FileUses {
  stdin?: string;
  input?: string[];
  stdout?: string;
  stderr?: string;
}

/** Takes the runs of one submission in turn, and throws once an output is also an input. */
export class KeptInputs {
  /** By the identity of each file, its flag and path. */
  private readonly read = new Map<string, string>();
  private readonly written = new Map<string, string>();

  check({ stdin, input = [], stdout, stderr }: FileUses, cwd: string): void {
    if (stdout === undefined && stderr === undefined) return;
    if (stdin !== undefined && stdin !== "-") this.add(this.read, "--stdin", resolve(cwd, stdin));
    for (const path of input) this.add(this.read, "--input", resolve(cwd, path));
    // Without inputs in one run, there are none in the others.
    if (this.read.size === 0) return;
    if (stdout !== undefined) this.add(this.written, "--stdout", stdout);
    if (stderr !== undefined) this.add(this.written, "--stderr", stderr);
  }

  private add(uses: Map<string, string>, flag: string, path: string): void {
    const file = identityOf(path);
    if (file === null) return;
    uses.set(file, `${flag} ${path}`);
    const [reader, writer] = [this.read.get(file), this.written.get(file)];
    if (reader === undefined || writer === undefined) return;
    throw new InputError(`${writer} would empty the file of ${reader}; write to another file`);
  }
}

/** The same for all the names of one file. Null for what loses nothing, such as `/dev/null`. */
function identityOf(path: string): string | null {
  const stats = orNull(() => statSync(path, { bigint: true, throwIfNoEntry: false }));
  if (!stats) return realPlace(path);
  return stats.isFile() ? `${stats.dev}:${stats.ino}` : null;
}
