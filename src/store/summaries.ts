/**
 * A summary of the searchable text of each block of runs, so that a search reads only the blocks that
 * can match. Ids are stored in order and a run's text never changes, so a summary is made once, when
 * its block is full. They are made oldest first: below the newest, a block with none has no runs.
 */
import { sql, type Kysely } from "kysely";
import { mayHold, probeOf, SummaryMaker } from "../core/text-summary.js";
import type { Tables, Transact } from "./schema.js";

/** Block N has the ids above N times this, up to and with N + 1 times it. */
export const BLOCK_RUNS = 1024;
/** The most text that one statement reads, unless one run has more. */
const PART_BYTES = 256 * 1024;
const LOADED_AT_ONCE = 16;
const MOST_HELD_BYTES = 96 * 2 ** 20;
/** Summaries stay in memory for this long after a search. */
const HOLD_MS = 5 * 60 * 1000;

export type Summary = Tables["run_summaries"];

/** The ids above one, and up to and with another. */
export interface Stretch {
  above: number;
  through: number;
}

/** A run matches only if it has this id, or one of the terms in its command, files or job's name. */
export interface Sought {
  terms: string[];
  id: number | null;
}

export class SummaryTable {
  /** Those that have a summary, newest first. */
  private blocks: Promise<number[]> | null = null;
  private readonly held = new Map<number, Uint8Array>();
  private heldBytes = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly transact: Transact,
  ) {}

  /** The parts of a stretch in which a match may lie, newest first. */
  async *candidates({ terms, id }: Sought, { above, through }: Stretch): AsyncGenerator<Stretch> {
    this.holdAWhile();
    const probes = [...new Set(terms)].map(probeOf);
    if (probes.some((probe) => probe.length === 0)) {
      yield { above, through };
      return;
    }
    const all = await this.summarised();
    const covered = Math.max(above, stretchOf(all[0] ?? -1).through);
    if (through > covered) yield { above: covered, through };

    const blocks = all.filter((block) => block >= blockOf(above + 1) && block <= blockOf(through));
    let loaded = new Map<number, Uint8Array>();
    for (const [index, block] of blocks.entries()) {
      if (!this.held.has(block) && !loaded.has(block)) {
        loaded = await this.load(blocks.slice(index, index + LOADED_AT_ONCE));
      }
      const bits = this.held.get(block) ?? loaded.get(block);
      const hasId = id !== null && blockOf(id) === block;
      if (bits && !hasId && !probes.some((probe) => mayHold(bits, block, probe))) continue;
      const own = stretchOf(block);
      yield { above: Math.max(above, own.above), through: Math.min(through, own.through) };
    }
  }

  /** Makes the summaries that are due, oldest first. None may be stored without those before it. */
  async *due(): AsyncGenerator<Summary> {
    const last = this.db.selectFrom("run_summaries").select(sql<number | null>`max(block)`.as("n"));
    const runs = this.db.selectFrom("runs");
    const newest = await runs.select(sql<number | null>`max(id)`.as("id")).executeTakeFirst();
    for (let block = (await last.executeTakeFirst())?.n ?? -1; ;) {
      const later = runs.select("id").where("id", ">", stretchOf(block).through);
      const next = await later.orderBy("id").limit(1).executeTakeFirst();
      if (next === undefined) return;
      block = blockOf(next.id);
      if (stretchOf(block).through > (newest?.id ?? 0)) return;
      const maker = new SummaryMaker(block);
      await this.addText(maker, stretchOf(block));
      yield { block, bits: maker.finish() };
    }
  }

  async put(summaries: Summary[]): Promise<void> {
    await this.transact((db) =>
      db
        .insertInto("run_summaries")
        .values(summaries)
        .modifyEnd(sql`on conflict do nothing`)
        .execute(),
    );
    this.blocks = null;
  }

  private async addText(maker: SummaryMaker, { above, through }: Stretch): Promise<void> {
    const runs = this.db.selectFrom("runs").where("id", ">", above).where("id", "<=", through);
    const size = sql<number>`sum(octet_length(argv_json) + coalesce(octet_length(files_json), 0))`;
    const { bytes } = await runs.select(size.as("bytes")).executeTakeFirstOrThrow();
    if (bytes > PART_BYTES && through - above > 1) {
      const middle = Math.floor((above + through) / 2);
      await this.addText(maker, { above, through: middle });
      return this.addText(maker, { above: middle, through });
    }
    const jobs = this.db.selectFrom("jobs").where("id", "in", runs.select("job_id"));
    const { commands, names } = await runs
      .select([
        sql<string | null>`string_agg(argv_json || coalesce(files_json, ''), '')`.as("commands"),
        jobs.select(sql<string | null>`string_agg(name, '|')`.as("names")).as("names"),
      ])
      .executeTakeFirstOrThrow();
    maker.add(commands ?? "");
    maker.add(names ?? "");
  }

  private summarised(): Promise<number[]> {
    const query = this.db.selectFrom("run_summaries").select("block").orderBy("block", "desc");
    return (this.blocks ??= query.execute().then(
      (rows) => rows.map((row) => row.block),
      (error: unknown) => {
        this.blocks = null;
        throw error;
      },
    ));
  }

  private async load(blocks: number[]): Promise<Map<number, Uint8Array>> {
    const query = this.db.selectFrom("run_summaries").selectAll().where("block", "in", blocks);
    const rows = await query.execute();
    for (const { block, bits } of rows) {
      if (this.held.has(block) || this.heldBytes + bits.length > MOST_HELD_BYTES) continue;
      this.held.set(block, bits);
      this.heldBytes += bits.length;
    }
    return new Map(rows.map(({ block, bits }) => [block, bits]));
  }

  private holdAWhile(): void {
    const forget = (): void => {
      this.blocks = null;
      this.held.clear();
      this.heldBytes = 0;
    };
    (this.timer ??= setTimeout(forget, HOLD_MS).unref()).refresh();
  }
}

function blockOf(id: number): number {
  return Math.ceil(id / BLOCK_RUNS) - 1;
}

function stretchOf(block: number): Stretch {
  return { above: block * BLOCK_RUNS, through: (block + 1) * BLOCK_RUNS };
}
