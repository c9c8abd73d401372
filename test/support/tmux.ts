import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** A real terminal with bash in it: a tmux server of its own, whose socket is in `folder`. */
export class Tmux {
  private readonly socket: string;

  constructor(
    folder: string,
    private readonly env: NodeJS.ProcessEnv,
    { columns = 100, rows = 30, cwd = folder } = {},
  ) {
    this.socket = join(folder, `tmux-${Math.random().toString(36).slice(2, 8)}`);
    const size = ["-x", String(columns), "-y", String(rows)];
    const shell = ["env", "PS1=$ ", "HISTFILE=", "bash", "--norc", "--noprofile"];
    const plain = ["start-server", ";", "set", "-g", "status", "off", ";"];
    this.call(...plain, "new-session", "-d", "-c", cwd, ...size, ...shell);
  }

  call(...args: string[]) {
    const env = { ...this.env, LANG: "C.UTF-8" };
    const own = ["-u", "-f", "/dev/null", "-S", this.socket];
    return execFileSync("tmux", [...own, ...args], { env, encoding: "utf8" });
  }

  /** Keys as tmux names them, such as `q`, `Down` or `C-z`. */
  press(...keys: string[]) {
    this.call("send-keys", "--", ...keys);
  }

  type(line: string) {
    this.call("send-keys", "-l", "--", `${line}\n`);
  }

  /** What is on the screen; with `-e`, in its styles. */
  screen(...flags: string[]) {
    return this.call("capture-pane", "-p", ...flags);
  }

  /** One of tmux's formats, such as `#{alternate_on}`. */
  ask(format: string) {
    return this.call("display-message", "-p", format).trim();
  }

  resize(columns: number, rows: number) {
    this.call("resize-window", "-x", String(columns), "-y", String(rows));
  }

  close() {
    this.call("kill-server");
  }
}
