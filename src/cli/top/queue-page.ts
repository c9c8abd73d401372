/** The main page of `snug top`: the latest glance, and the row that is chosen in it. */
import type { Client } from "../../client/client.js";
import { clamp } from "../../core/clamp.js";
import { body, headline, rowsInView, type Scene } from "./frame.js";
import { lookUp, rowsOf, takeGlance, type Glance } from "./glance.js";
import { hintLine } from "./lines.js";
import { including, keyOf, runOf, type Kind, type Row } from "./rows.js";
import type { Size } from "./screen.js";

/** How many rows of a list are asked for beyond the chosen one. */
const ROWS_AHEAD = 100;
/** The list of running attempts shrinks only once it has been shorter for so many glances. */
const REMEMBERED_GLANCES = 8;

export class QueuePage {
  /** Nothing is chosen at first, so that a key never acts on a row that the user did not pick. */
  chosen: Row | null = null;
  private rows: Row[];
  private takenAt = Date.now();
  private runningCounts: number[] = [];

  private constructor(private glance: Glance) {
    this.rows = rowsOf(glance);
  }

  static async of(client: Client): Promise<QueuePage> {
    return new QueuePage(await takeGlance(client, () => ROWS_AHEAD));
  }

  async refresh(client: Client): Promise<void> {
    const glance = await takeGlance(client, (kind) => this.placeIn(kind) + ROWS_AHEAD);
    const rows = rowsOf(glance);
    const listed = (row: Row | null): Row | null =>
      row && (rows.find((other) => keyOf(other) === keyOf(row)) ?? row);
    const before = this.chosen;
    if (before !== null && listed(before) === before) {
      const now = await lookUp(client, before);
      if (this.chosen === before) this.chosen = now;
    }
    this.chosen = listed(this.chosen);
    this.runningCounts = [this.glance.running.length, ...this.runningCounts];
    this.runningCounts.splice(REMEMBERED_GLANCES);
    this.rows = including(rows, this.chosen);
    this.glance = glance;
    this.takenAt = Date.now();
  }

  /** Down by so many rows. The first move chooses the first row that is no worker's. */
  scroll(rows: number): void {
    const start = this.rows.findIndex(({ kind }) => kind !== "worker");
    const isFirst = this.chosen === null && Number.isFinite(rows);
    const to = isFirst ? start : this.place() + rows;
    this.chosen = this.rows[clamp(to, 0, this.rows.length - 1)] ?? null;
  }

  nextList(): void {
    if (this.chosen === null) return this.scroll(1);
    const { kind } = this.chosen;
    const next = this.rows.slice(this.place()).find((row) => row.kind !== kind);
    this.chosen = next ?? this.rows[0] ?? null;
  }

  headline(width: number): string {
    return headline(this.glance, width);
  }

  body(size: Size): string[] {
    return body(this.scene(), size);
  }

  /** How far `PgUp` and `PgDn` go. Any further would pass over rows that were never shown. */
  pageLines(size: Size): number {
    return rowsInView(this.scene(), size);
  }

  /** Only the keys that would do something to the chosen row. */
  hints(width: number, maySteer: boolean): string {
    const hints: [string, string][] = [
      ["↑↓", "choose"],
      ["tab", "next list"],
    ];
    const row = this.chosen;
    if (row !== null && row.kind !== "worker") {
      const run = runOf(row);
      hints.push(["enter", "output"]);
      if (maySteer && run?.ended_at === null) {
        hints.push(run.paused_by_hand ? ["r", "resume"] : ["p", "pause"], ["c", "cancel"]);
        if (run.state === "waiting") hints.push(["+/-", "priority"]);
      }
    }
    return hintLine([...hints, ["q", "quit"]], width);
  }

  private scene(): Scene {
    const { glance, rows, chosen, takenAt: nowMs } = this;
    return { glance, rows, chosen, nowMs, runningLines: Math.max(0, ...this.runningCounts) };
  }

  private place(): number {
    return this.chosen === null ? -1 : this.rows.indexOf(this.chosen);
  }

  private placeIn(kind: Kind): number {
    if (this.chosen?.kind !== kind) return 0;
    return this.place() - this.rows.findIndex((row) => row.kind === kind);
  }
}
