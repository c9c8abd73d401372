// Makes docs/images/top.png from a real session: `npx tsx scripts/screenshot-top.ts`.
// It needs a build, tmux, Chromium, and about 2 GB of free memory.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Bench, SNUG } from "../bench/support.js";
import { Tmux } from "../test/support/tmux.js";
import { launchChromium } from "../test/web/chromium.js";

const IMAGE = join(import.meta.dirname, "../docs/images/top.png");
const SIZE = { columns: 124, rows: 26 };
const WORKERS = { "build-1": ["4", "2G"], "build-2": ["2", "1G"] };

/** A program that holds so much memory for so long, and is busy for a share of that time. */
function program(mib: string, seconds: number, share: number): string {
  return `#!/usr/bin/env node
    const sample = Number(/\\d+/.exec(process.argv[2])?.[0] ?? 0);
    const held = Buffer.alloc((${mib}) * 2 ** 20, 1);
    setInterval(() => {
      for (const until = Date.now() + ${share * 100}; Date.now() < until; ) held.at(0);
    }, 100);
    setTimeout(() => process.exit(sample === 4 ? 1 : 0), ${seconds * 1000} + (sample % 3) * 700);`;
}

const PROGRAMS = {
  train: program("560", 300, 0.8),
  index: program("150", 300, 0.3),
  align: program("60 + (sample % 5) * 25", 4, 0.3),
  report: program("10", 1, 0.1),
};

function joinWorkers(bench: Bench): ChildProcess[] {
  bench.snug(["server", "start", "--no-worker", "--listen", "127.0.0.1:0"]);
  const [server] = JSON.parse(bench.snug(["server", "status", "--json"])).addresses;
  const { token } = JSON.parse(bench.snug(["token", "create", "--role", "worker", "--json"]));
  return Object.entries(WORKERS).map(([name, [cpus, memory]]) => {
    const args = ["worker", "--server", server, "--name", name, "--cpus", cpus, "--memory", memory];
    return spawn(SNUG, args, { env: { ...bench.env, SNUG_TOKEN: token }, stdio: "ignore" });
  });
}

async function submitAll(bench: Bench): Promise<void> {
  for (const [name, text] of Object.entries(PROGRAMS)) {
    writeFileSync(join(bench.folder, name), text, { mode: 0o755 });
  }
  const snug = (line: string): string => bench.snug(line.split(" "));
  await until(() => JSON.parse(snug("workers --json")).length === Object.keys(WORKERS).length);
  snug("submit --memory 800M --cpus 1 -- ./train --epochs=30");
  snug("submit --memory 256M --cpus 1 -- ./index genome.fa");
  const samples = Array.from({ length: 80 }, (_, index) => `sample-${index + 1}.fastq`);
  snug(`map --detach --memory 256M --cpus 1 -- ./align ::: ${samples.join(" ")}`);
  snug("submit --after 1 -- ./report model.bin");
  snug("submit --memory 12G --wait-for-worker -- ./train --all-data");
}

async function until(isSo: () => boolean): Promise<void> {
  for (const deadline = Date.now() + 120_000; !isSo(); await sleep(200)) {
    if (Date.now() > deadline) throw new Error("the session did not come to the state wanted");
  }
}

async function session(bench: Bench): Promise<string> {
  await submitAll(bench);
  const terminal = new Tmux(bench.folder, bench.env, SIZE);
  try {
    terminal.type(`${SNUG} top`);
    await until(() => /\b2\d of 80/.test(terminal.screen()));
    terminal.press("Down");
    let screen = "";
    // An attempt that has only just begun has no figures yet.
    await until(() => {
      screen = terminal.screen("-e", "-N");
      return /›\s+1 /.test(screen) && !/(B|\d) granted {2}/.test(screen);
    });
    return screen;
  } finally {
    terminal.close();
  }
}

const COLOURS = { 31: "#f47067", 32: "#57ab5a", 33: "#daaa3f", 36: "#56b6c2" };

/** The few styles that `top` uses. */
function htmlOf(screen: string): string {
  const on = new Set<number>();
  // eslint-disable-next-line no-control-regex
  const spans = screen.trimEnd().split(/\x1b\[([\d;]*)m/);
  const html = spans.map((part, index) => {
    if (index % 2 === 0) {
      const text = part.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      return `<span class="${[...on].map((code) => `s${code}`).join(" ")}">${text}</span>`;
    }
    for (const code of part.split(";").map(Number)) {
      if (code === 0) on.clear();
      if (code >= 30 && code <= 39) for (const colour in COLOURS) on.delete(Number(colour));
      on.add(code);
    }
    return "";
  });
  return `<style>
    body { background: #1c2128 }
    pre { display: inline-block; margin: 0; padding: 14px 16px; color: #cdd9e5;
      font: 13px/18px "DejaVu Sans Mono", monospace }
    .s1 { font-weight: bold } .s2 { color: #818c98 } .s7 { background: #cdd9e5; color: #1c2128 }
    ${Object.entries(COLOURS)
      .map(([code, colour]) => `.s${code} { color: ${colour} }`)
      .join(" ")}
  </style><pre>${html.join("")}</pre>`;
}

const screen = await Bench.use(async (bench) => {
  const workers = joinWorkers(bench);
  const exits = workers.map((worker) => once(worker, "exit"));
  try {
    return await session(bench);
  } finally {
    bench.snug(["cancel", "--all", "--grace", "0"]);
    await until(() => bench.snug(["ls", "--state", "running", "--json"]).trim() === "[]");
    for (const worker of workers) worker.kill();
    await Promise.all(exits);
  }
});
const browser = await launchChromium();
try {
  const page = await browser.newPage({ deviceScaleFactor: 1.5 });
  await page.setContent(htmlOf(screen));
  await page.locator("pre").screenshot({ path: IMAGE });
} finally {
  await browser.close();
}
console.log(IMAGE);
