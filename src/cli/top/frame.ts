/** Lays the lists out on a screen of any size. */
import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import { SERVER_PAUSED } from "../../core/pause-text.js";
import { safeText } from "../../core/safe-text.js";
import { count } from "../../core/units.js";
import { paint } from "../../shell/output/terminal.js";
import { batchCountsText } from "../../wording/batch.js";
import { commandOf, growthText, stateText } from "../../wording/run.js";
import { workerCpusText, workerMemoryText, workerNote } from "../../wording/worker.js";
import type { Glance } from "./glance.js";
import { clip, filled, spread, wrap } from "./lines.js";
import { keyOf, KINDS, nameOf, runOf, type Kind, type Row } from "./rows.js";
import type { Size } from "./screen.js";
import { listOf, whyText, type Setting } from "./tables.js";

export interface Scene {
  glance: Glance;
  rows: Row[];
  chosen: Row | null;
  /** When the glance was taken. */
  nowMs: number;
  /** The lines to keep for running attempts, so that the lists below stand still between two runs. */
  runningLines: number;
}

interface List {
  kind: Kind;
  rows: Row[];
  wantedLines: number;
  lines: number;
}

/** A screen of this height has blank lines between its lists even where rows must give way. */
const AIRY_HEIGHT = 22;
/** A lower one has no room to say more of the chosen row. */
const DETAILED_HEIGHT = 12;
/** Most reasons for a wait fit one line of this width. */
const SENTENCE_WIDTH = 119;
const NOTHING = "nothing runs or waits; start something with snug submit -- COMMAND";

export function headline({ counts, workers, paused }: Glance, width: number): string {
  const parts = [
    `${counts.running} running`,
    `${counts.waiting} waiting`,
    count(workers.length, "worker"),
  ];
  const line = `${paint("bold", "snug")}  ${parts.join(", ")}`;
  if (!paused) return clip(line, width);
  const fits = stringWidth(`${line}  ${SERVER_PAUSED}`) <= width;
  return spread(line, paint("yellow", fits ? SERVER_PAUSED : "server paused"), width);
}

/** All that lies between the headline and the keys. Either side of `size` may be `Infinity`. */
export function body(scene: Scene, size: Size): string[] {
  const { glance, chosen, nowMs } = scene;
  const { width, height } = size;
  const { lists, gap, details } = layoutOf(scene, size);
  const chosenKey = chosen && keyOf(chosen);
  const setting = { width, nowMs, chosenKey, hasManyWorkers: glance.workers.length > 1 };
  const lines = lists.flatMap((list) => [...gap, ...listLines(list, glance, setting)]);
  if (lists.every(({ kind }) => kind === "worker")) lines.push("", ...wrap(NOTHING, width, 2));
  return height === Infinity ? lines : [...filled(lines, height - details.length), ...details];
}

/** How many rows the list of the chosen one shows at once. */
export function rowsInView(scene: Scene, size: Size): number {
  const list = layoutOf(scene, size).lists.find(({ kind }) => kind === scene.chosen?.kind);
  return list?.lines ?? 0;
}

function layoutOf(
  scene: Scene,
  { width, height }: Size,
): { lists: List[]; gap: string[]; details: string[] } {
  const { chosen } = scene;
  const hasDetails = chosen !== null && height >= DETAILED_HEIGHT;
  const detailHeight = height >= AIRY_HEIGHT && width < SENTENCE_WIDTH ? 3 : 2;
  const details = hasDetails ? detailLines(chosen, width, detailHeight) : [];
  const room = height - details.length;

  const lists = listsOf(scene, room);
  const wanted = lists.reduce((sum, list) => sum + list.wantedLines + 2, 0);
  const gap = height >= AIRY_HEIGHT || wanted <= room ? [""] : [];
  share(lists, room - lists.length * (1 + gap.length));
  return { lists, gap, details };
}

/** The lists that have something to show. Too low a screen keeps the chosen one, and the last. */
function listsOf({ rows: all, chosen, runningLines }: Scene, room: number): List[] {
  const lists = KINDS.map((kind): List => {
    const rows = all.filter((row) => row.kind === kind);
    const wantedLines = Math.max(rows.length, kind === "running" ? runningLines : 0);
    return { kind, rows, wantedLines, lines: 0 };
  }).filter(({ wantedLines }) => wantedLines > 0);
  const spared = lists.filter(({ kind }) => kind !== (chosen?.kind ?? "running"));
  const dropped = spared.slice(0, Math.max(0, lists.length - Math.floor(room / 2)));
  return lists.filter((list) => !dropped.includes(list));
}

/** Deals out lines in rounds. Running attempts get two in each, and workers one in every other. */
function share(lists: List[], room: number): void {
  const pace: Record<Kind, number> = { worker: 0.5, running: 2, batch: 1, waiting: 1 };
  const turn = ({ kind, lines }: List): number => lines / pace[kind];
  for (let left = room; left > 0; left -= 1) {
    const open = lists.filter(({ lines, wantedLines }) => lines < wantedLines);
    const [next] = open.sort((a, b) => turn(a) - turn(b));
    if (next === undefined) return;
    next.lines += 1;
  }
}

/** A list that does not fit shows its first rows, or those around the chosen one. */
function listLines({ kind, rows, lines }: List, glance: Glance, setting: Setting): string[] {
  const { width, chosenKey } = setting;
  const at = rows.findIndex((row) => keyOf(row) === chosenKey);
  const first = Math.max(0, Math.min(at - Math.floor(lines / 2), rows.length - lines));
  const shown = rows.slice(first, first + lines);

  const total = totalText(kind, rows.length, glance);
  const isWhole = total === String(shown.length);
  const place = isWhole ? "" : paint("dim", `${first + 1}-${first + shown.length} of ${total}`);
  const titlesWidth = isWhole ? width : width - stringWidth(place) - 2;
  const [titleLine = "", ...rest] = listOf(kind, shown, setting, titlesWidth);
  const titles = stripVTControlCharacters(titleLine).trimEnd();
  const painted = rest.map((line, index) =>
    first + index === at ? highlighted(clip(line, width), width) : clip(line, width),
  );
  // The place never covers a title.
  const heading = spread(paint("bold", titles), titles.length <= titlesWidth ? place : "", width);
  return [heading, ...filled(painted, lines)];
}

function totalText(kind: Kind, listed: number, { has_more: more, counts }: Glance): string {
  if (kind === "running" && more.running) return String(counts.running);
  const hasMore = (kind === "batch" && more.batches) || (kind === "waiting" && more.waiting);
  return hasMore ? `${listed}+` : String(listed);
}

function highlighted(line: string, width: number): string {
  const plain = stripVTControlCharacters(line);
  return paint("inverse", plain + " ".repeat(Math.max(0, width - stringWidth(plain))));
}

/** A rule that names the chosen row, and then in full what its cells had to cut. */
function detailLines(row: Row, width: number, height: number): string[] {
  const { facts, sentences } = detailsOf(row);
  const title = safeText([nameOf(row), ...facts].filter(Boolean).join(" · "));
  const heading = clip(`${paint("dim", "──")} ${title} `, width);
  const rule = heading + paint("dim", "─".repeat(Math.max(0, width - stringWidth(heading))));
  const lines: string[] = [];
  for (const sentence of sentences) {
    const left = height - lines.length;
    if (sentence && left > 0) lines.push(...wrap(safeText(sentence), width, left));
  }
  return [rule, ...filled(lines, height)];
}

function detailsOf(row: Row): Record<"facts" | "sentences", (string | null | undefined)[]> {
  if (row.kind === "worker") {
    const { worker } = row;
    const room = `CPUs: ${workerCpusText(worker)}; memory: ${workerMemoryText(worker)}`;
    const facts = [worker.state, `${worker.running} running`];
    return { facts, sentences: [workerNote(worker), room] };
  }
  const run = runOf(row);
  const command = run && `$ ${commandOf(run)}`;
  const common = run ? [`priority ${run.priority}`, `job ${run.job}`] : [];
  switch (row.kind) {
    case "waiting":
      return { facts: common, sentences: [whyText(row), command] };
    case "batch":
      return { facts: common, sentences: [batchCountsText(row.batch), command] };
    case "running": {
      const attempt = row.run.attempts.at(-1);
      const place = attempt && `${attempt.pid ? `pid ${attempt.pid} ` : ""}on ${attempt.worker}`;
      const remark = row.run.message ?? (attempt && growthText(attempt, row.run));
      return { facts: [stateText(row.run), ...common, place], sentences: [remark, command] };
    }
  }
}
