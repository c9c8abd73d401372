/** The terminal, while `snug top` has it. However the process ends or stops, it is given back. */
import { emitKeypressEvents, type Key } from "node:readline";
import * as ansi from "ansi-escapes";
import { print } from "../../shell/output/print.js";
import { dieOf } from "../../system/hang-up.js";

/** The part of the terminal that is drawn on. */
export interface Size {
  width: number;
  height: number;
}

interface Listener {
  /** A character as it was typed, or a name such as `up` or `return`. */
  pressed(key: string): void;
  /** The screen is blank or has another size, and wants drawing. */
  exposed(): void;
}

/**
 * Wrapping is off, so that a character which the terminal thinks wider than snug does spoils only
 * its own line. Pastes are marked, so that pasted text is not taken for keys.
 */
const ENTER = `${ansi.enterAlternativeScreen}${ansi.cursorHide}\x1b[?7l\x1b[?2004h`;
const LEAVE = `\x1b[?2004l\x1b[?7h${ansi.cursorShow}${ansi.exitAlternativeScreen}`;
const ENDING_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

export class Screen {
  private shown: string[] = [];
  private isEntered = false;
  private isPasting = false;

  constructor(private readonly listener: Listener) {}

  open(): void {
    process.on("exit", () => this.leave());
    process.stdout.on("resize", () => this.expose());
    // After a SIGSTOP, which gives no warning, the shell has had the terminal.
    process.on("SIGCONT", () => this.enter());
    emitKeypressEvents(process.stdin);
    process.stdin.on("keypress", (_, key: Key) => this.read(key));
    for (const event of ["end", "error"]) process.stdin.on(event, () => this.end("SIGHUP"));
    this.enter();
  }

  /** The last column stays empty: erasing the rest of a full line would take its last character. */
  get size(): Size {
    const { columns, rows } = process.stdout;
    return { width: Math.max(1, (columns || 80) - 1), height: rows || 24 };
  }

  /** Writes over the lines that have changed, in one go. Nothing is blanked first, so nothing flickers. */
  draw(lines: string[]): void {
    const changes = lines.map((line, row) =>
      line === this.shown[row] ? "" : ansi.cursorTo(0, row) + line + ansi.eraseEndLine,
    );
    this.shown = lines;
    if (changes.some(Boolean)) print(ansi.synchronizedOutput(changes.join("")));
  }

  private read({ name = "", sequence = "", ctrl }: Key): void {
    if (name.startsWith("paste-")) this.isPasting = name === "paste-start";
    // As a terminal does, these signal the whole job.
    else if (ctrl && name === "c") process.kill(0, "SIGINT");
    else if (ctrl && name === "z") this.suspend(0);
    else if (ctrl && name === "l") this.expose();
    else if (this.isPasting || ctrl) return;
    else this.listener.pressed(/^[!-~]$/.test(sequence) ? sequence : name);
  }

  private expose(): void {
    this.shown = [];
    this.listener.exposed();
  }

  private enter(): void {
    this.leave();
    // In the background, this stops the process until it is brought forward.
    process.stdin.setRawMode(true);
    for (const signal of ENDING_SIGNALS) process.on(signal, this.end);
    process.on("SIGTSTP", this.stopped);
    this.isEntered = true;
    print(ENTER);
    this.expose();
    // A process that was stopped has not been told of a new size.
    process.kill(process.pid, "SIGWINCH");
  }

  /** Signals get their usual effects back, so that `kill` ends a `top` that is suspended. */
  private leave(): void {
    if (!this.isEntered) return;
    this.isEntered = false;
    try {
      print(LEAVE);
      process.stdin.setRawMode(false);
    } catch {
      // The terminal has closed.
    }
    for (const signal of ENDING_SIGNALS) process.off(signal, this.end);
    process.off("SIGTSTP", this.stopped);
  }

  private readonly end = (signal: NodeJS.Signals): void => {
    this.leave();
    dieOf(signal);
  };

  private readonly stopped = (): void => this.suspend(process.pid);

  /** The signal returns at `fg`, or at once where no shell could bring the job back. */
  private suspend(pid: number): void {
    this.leave();
    process.kill(pid, "SIGTSTP");
    this.enter();
  }
}
