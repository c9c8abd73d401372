/**
 * To Slurm this process is the batch script, so it passes on what Slurm sends that. `scancel --batch`
 * signals this process alone, and `--full` its whole process group, which the command is not in.
 */
import { spawn } from "node:child_process";
import { ProcessTable } from "../../runner/measure/process-table.js";
import { signalIfRunning, type ProcessIdentity } from "../../system/process-identity.js";
import { PASSED_SIGNALS, TERM_WAIT_MS } from "../job-terms.js";

const START_POLL_MS = 50;

export interface SignalListener {
  /** A command that is being stopped gets no further signal. */
  isStopping(): boolean;
  /** Slurm has sent SIGTERM to more than the batch script. */
  terminated(): void;
}

export class SignalRelay {
  private findCommand: () => ProcessIdentity | null = () => null;

  /** A listener for SIGUSR1 also keeps Node from opening its inspector. */
  constructor(private readonly listener: SignalListener) {
    for (const signal of PASSED_SIGNALS) {
      process.on(signal, () => {
        setTimeout(() => this.pass(signal, "command"), signal === "SIGTERM" ? TERM_WAIT_MS : 0);
      });
    }
  }

  /** `findCommand` gives null until the command has begun. */
  passTo(findCommand: () => ProcessIdentity | null): void {
    this.findCommand = findCommand;
    this.watchGroup();
  }

  /** A process that only waits dies of a signal to the group, and so shows that there was one. */
  private watchGroup(): void {
    const witness = spawn("/bin/sh", ["-c", "ulimit -c 0; read _"], {
      env: {},
      stdio: ["pipe", "ignore", "ignore"],
    });
    witness.on("error", () => {});
    witness.on("exit", (_, signal) => {
      if (signal === null || !PASSED_SIGNALS.includes(signal)) return;
      if (signal === "SIGTERM") return this.listener.terminated();
      this.watchGroup();
      this.pass(signal, "its children");
    });
  }

  private pass(signal: NodeJS.Signals, to: "command" | "its children"): void {
    if (this.listener.isStopping()) return;
    const command = this.findCommand();
    if (command === null) return void setTimeout(() => this.pass(signal, to), START_POLL_MS);
    if (to === "command") return void signalIfRunning(command, signal);
    const table = new ProcessTable();
    table.scan();
    for (const child of table.tree(command.pid, [])) signalIfRunning(child, signal);
  }
}
