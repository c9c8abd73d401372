/** Runs one command in the foreground, and passes on the signals that would end this process. */
import { spawn, type ChildProcess, type StdioOptions } from "node:child_process";
import { ENDING_SIGNALS } from "../system/hang-up.js";
import { errorCode } from "../system/system-error.js";
import { NOT_EXECUTABLE, NOT_FOUND, signalStatus } from "./exit-status.js";
import { say } from "./output/print.js";

/** While one exists, signals do not end this process, so that its owner can clean up. */
export class Foreground {
  private child: ChildProcess | null = null;
  private signal: NodeJS.Signals | null = null;

  constructor() {
    for (const signal of ENDING_SIGNALS) {
      process.on(signal, () => {
        this.signal = signal;
        this.child?.kill(signal);
      });
    }
  }

  /** The command's exit status, as a shell would give it. Nothing starts after a signal. */
  run(argv: string[], env: NodeJS.ProcessEnv, stdio: StdioOptions): Promise<number> {
    if (this.signal !== null) return Promise.resolve(signalStatus(this.signal));
    const [program = "", ...args] = argv;
    return new Promise((resolve) => {
      this.child = spawn(program, args, { env, stdio });
      this.child.on("exit", (code, signal) => resolve(code ?? signalStatus(signal ?? "SIGKILL")));
      this.child.on("error", (error) => {
        const isMissing = errorCode(error) === "ENOENT";
        say(`${program}: ${isMissing ? "command not found" : `cannot run (${errorCode(error)})`}`);
        resolve(isMissing ? NOT_FOUND : NOT_EXECUTABLE);
      });
    });
  }

  /** The status to end with if a signal has come; else null. */
  interruption(): number | null {
    return this.signal && signalStatus(this.signal);
  }
}
