import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { Option, type Command } from "commander";
import { wholeNumber } from "../../config/kinds.js";
import { connect, localHome } from "../../shell/connect.js";
import { addExamples, parseFlag } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";

interface Options {
  open: boolean;
  readOnly?: boolean;
  port?: string;
  close?: boolean;
  json?: boolean;
}

export function define(command: Command): void {
  const close = new Option("--close", "stop serving it, and void every link");
  command
    .description("Print a private link to the dashboard, and open it in a browser.")
    .option("--no-open", "only print the link")
    .option("--read-only", "a link that can only look")
    .option("--port <N>", "the port on 127.0.0.1 (default: the last one, else any free one)")
    .addOption(close.conflicts(["readOnly", "port"]))
    .option("--json", "print JSON");
  addExamples(command, "snug ui", "snug ui --no-open --port 7690    # for an SSH tunnel");
  command.action((options: Options) => (options.close ? closeLinks(options) : showLink(options)));
}

async function showLink(options: Options): Promise<void> {
  const home = localHome();
  const port =
    options.port === undefined
      ? undefined
      : parseFlag("--port", wholeNumber(1, 65_535), options.port);
  const link = await connect().openDashboard({ read_only: options.readOnly, port });
  if (options.json) printJson(link);
  else printLines([link.url]);
  const powers = options.readOnly
    ? "see your runs and logs"
    : "see, pause, change, cancel and retry your runs";
  say(`whoever has this link can ${powers}; snug ui --close voids it`);

  const opener = options.open ? browserOpener() : null;
  if (opener !== null) return openPrivately(opener, home, link.url);
  const tunnel = `ssh -N -L ${link.port}:127.0.0.1:${link.port} ${hostname()}`;
  say(`from another machine, first run: ${tunnel}`);
}

async function closeLinks(options: Options): Promise<void> {
  localHome();
  const result = await connect().closeDashboard();
  if (options.json) printJson(result);
  else say(result.closed ? "the dashboard is closed, and its links are void" : "it was not open");
}

/** Null where there is no screen to show a browser on. */
function browserOpener(): string | null {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (BROWSER) return BROWSER;
  if (process.platform === "darwin") return "open";
  return DISPLAY || WAYLAND_DISPLAY ? "xdg-open" : null;
}

/** Every user can read a process's arguments, so the browser gets a private file that leads on. */
function openPrivately(opener: string, home: string, url: string): void {
  const path = join(home, "dashboard.html");
  const page = `<!doctype html><title>snug</title><meta http-equiv="refresh" content="0; url=${url}">`;
  writeFileSync(path, page, { mode: 0o600 });
  const browser = spawn(opener, [path], { stdio: "ignore", detached: true });
  browser.on("error", () => say(`cannot start ${opener}; open the link yourself`)).unref();
}
