/** The page of `snug top` that follows the end of a run's output. */
import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import type { RunDetail } from "../../api/insight.js";
import type { Client } from "../../client/client.js";
import { clamp } from "../../core/clamp.js";
import { safeText } from "../../core/safe-text.js";
import { formatBytes } from "../../core/units.js";
import { STREAMS, type Stream } from "../../shell/follow/attempt-output.js";
import { STATE_STYLES } from "../../shell/output/run-text.js";
import { paint } from "../../shell/output/terminal.js";
import { readableOutput } from "../../wording/output.js";
import { commandOf, shownState, stateText } from "../../wording/run.js";
import { breakUp, clip, filled, hintLine, wrap } from "./lines.js";
import { idOf, type WorkRow } from "./rows.js";
import type { Size } from "./screen.js";

const TAIL_BYTES = 64 * 1024;
const TAB_WIDTH = 8;
const MOST_TELLING_FIRST = ["failed", "running", "succeeded", "waiting", "cancelled"] as const;

export class OutputPage {
  private detail: RunDetail | null = null;
  /** Null until something has been written, or the user has picked one. */
  private stream: Stream | null = null;
  /** Says which bytes `lines` were made of. */
  private source = "";
  private lines: string[] = [];
  private broken = { width: 0, lines: [] as string[] };
  /** How many lines lie below the screen. Above 0 the text stands still, so that it can be read. */
  private below = 0;
  /** What `below` is at the top of the text, as that was last drawn. */
  private mostBelow = 0;

  private constructor(private readonly id: number) {}

  /** For a batch, that of its latest failure, or else of a run that has something to show. */
  static async of(client: Client, row: WorkRow): Promise<OutputPage> {
    if (row.kind !== "batch") return new OutputPage(row.run.id);
    for (const state of MOST_TELLING_FIRST) {
      const [run] = await client.runs({ batch: idOf(row), states: [state], limit: 1 });
      if (run !== undefined) return new OutputPage(run.id);
    }
    throw new Error(`pruning has removed the runs of batch ${row.batch.id}`);
  }

  async refresh(client: Client): Promise<void> {
    this.detail = await client.runDetail(this.id);
    const attempt = this.detail.attempts.at(-1);
    if (attempt === undefined) return;
    const order = this.detail.run.state === "failed" ? STREAMS.toReversed() : STREAMS;
    const stream = (this.stream ??= order.find((name) => attempt[`${name}_bytes`] > 0) ?? null);
    if (stream === null) return;
    const bytes = attempt[`${stream}_bytes`];
    const source = `${attempt.number} ${stream} ${bytes}`;
    if (source === this.source || this.below > 0) return;

    const offset = Math.max(0, bytes - TAIL_BYTES);
    const chunks: Buffer[] = [];
    const request = { run: this.id, attempt: attempt.number, stream, offset };
    for await (const chunk of client.log(request)) chunks.push(chunk);
    if (stream !== this.stream || this.below > 0) return;
    const tail = Buffer.concat(chunks);
    const lines = linesOf(tail.subarray(-TAIL_BYTES).toString());
    if (offset + tail.length > TAIL_BYTES) {
      // The first line lacks its beginning.
      lines.splice(0, lines.length > 1 ? 1 : 0, paint("dim", `[snug logs ${this.id} has more]`));
    }
    this.show(source, lines);
  }

  switchStream(): void {
    this.stream = this.stream === "stderr" ? "stdout" : "stderr";
    this.below = 0;
    this.show("", []);
  }

  /** Down by so many lines. */
  scroll(lines: number): void {
    this.below = clamp(this.below - lines, 0, this.mostBelow);
  }

  headline(width: number): string {
    const name = paint("bold", `run ${this.id}`);
    if (this.detail === null) return name;
    const { run } = this.detail;
    const state = paint(STATE_STYLES[shownState(run)], stateText(run));
    return clip(`${name}  ${state}  ${safeText(commandOf(run))}`, width);
  }

  body({ width, height }: Size): string[] {
    if (this.broken.width !== width) {
      this.broken = { width, lines: this.lines.flatMap((line) => breakUp(line, width)) };
    }
    const lines = this.lines.length > 0 ? this.broken.lines : wrap(this.absence(), width, height);
    const room = height - 1;
    this.mostBelow = Math.max(0, lines.length - room);
    this.below = Math.min(this.below, this.mostBelow);
    const end = lines.length - this.below;
    return filled([clip(this.tabs(), width), ...lines.slice(Math.max(0, end - room), end)], height);
  }

  /** How far `PgUp` and `PgDn` go: all the lines below the tabs but one, which stays in view. */
  pageLines({ height }: Size): number {
    return height - 2;
  }

  hints(width: number): string {
    const move: [string, string] = this.below > 0 ? ["end", "follow again"] : ["↑↓", "scroll"];
    return hintLine([["tab", "other stream"], move, ["q", "back"]], width);
  }

  private show(source: string, lines: string[]): void {
    this.source = source;
    this.lines = lines;
    this.broken = { width: 0, lines: [] };
  }

  private tabs(): string {
    const attempt = this.detail?.attempts.at(-1);
    if (attempt === undefined) return "";
    const tabs = STREAMS.map((stream) => {
      const text = `${stream} ${formatBytes(attempt[`${stream}_bytes`])}`;
      const isShown = stream === (this.stream ?? "stdout");
      return isShown ? paint("inverse", `[${text}]`) : paint("dim", ` ${text} `);
    });
    return tabs.join(" ");
  }

  /** Why there is nothing to show. */
  private absence(): string {
    if (this.detail === null) return "";
    const { run, why, attempts } = this.detail;
    const attempt = attempts.at(-1);
    if (attempt === undefined) return safeText(why.text);
    const stream = this.stream ?? "stdout";
    const file = run[`${stream}_file`];
    if (file !== null) return `its ${stream} goes to ${safeText(file)}`;
    return attempt[`${stream}_bytes`] === 0 ? `nothing has been written to ${stream}` : "";
  }
}

/** Colours and the like are dropped, and any other control character is spelled out. */
function linesOf(output: string): string[] {
  const text = readableOutput(stripVTControlCharacters(output));
  return text === "" ? [] : text.replace(/\n$/, "").split("\n").map(withoutTabs);
}

function withoutTabs(line: string): string {
  return line.replace(/([^\t]*)\t|[^\t]+$/g, (whole, cell: string | undefined) =>
    cell === undefined ? whole : cell + " ".repeat(TAB_WIDTH - (stringWidth(cell) % TAB_WIDTH)),
  );
}
