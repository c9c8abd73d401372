/**
 * The warden reserves, counts and removes a worker's scratch folders. It is a separate process, so
 * that a hung mount cannot stall the worker. If the worker dies, the warden stays until the
 * commands that use its folders have ended.
 */
import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Domain } from "../core/inodes/domain.js";
import { describeRefusals } from "../core/inodes/scratch.js";
import type { Hold } from "../inodes/hold.js";
import { renew } from "../inodes/index.js";
import { isKept, readClaim } from "../runner/keepers/claim.js";
import { orNull, systemCause } from "../system/system-error.js";
import type { Reserved } from "./place.js";
import type { Begun, Reply, Request } from "./protocol.js";
import { isLookedAfter, Records, thisWarden, type ScratchRecord } from "./records.js";
import { holdOf, Tickets } from "./tickets.js";
import { watchFolder } from "./watch-folder.js";

const LOOK_MS = 250;

type FolderRequest = Extract<Request, { key: string }>;

interface Watched {
  record: ScratchRecord;
  end: AbortController;
  freed: Promise<void>;
}

export class Warden {
  private readonly records: Records;
  private readonly tickets: Tickets;
  private readonly watched = new Map<string, Watched>();
  /** The folders of earlier wardens. This warden takes one over when its warden dies. */
  private readonly inherited: Set<string>;
  /** The latest request under way for each attempt. */
  private readonly underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly home: string,
    ownDomains: () => Promise<Domain[]>,
    private readonly send: (reply: Reply) => void,
  ) {
    this.records = new Records(home);
    this.tickets = new Tickets(ownDomains, (ticket, answer) =>
      send({ reply: "ask", ticket, answer }),
    );
    this.inherited = new Set(this.records.keys());
    for (const key of this.inherited) this.takeOverIfLeft(key);
  }

  /** Returns when the worker has gone and no folder is left. */
  async watch(hasWorker: () => boolean): Promise<void> {
    while (hasWorker()) {
      await sleep(LOOK_MS);
      for (const key of this.inherited) this.takeOverIfLeft(key);
    }
    this.tickets.withdrawAll();
    do {
      // This also gives a keeper that was just launched the time to make its claim.
      await sleep(LOOK_MS);
      for (const [key, { end }] of this.watched) if (!this.isRunning(key)) end.abort();
    } while (this.watched.size + this.underWay.size > 0);
  }

  async obey(request: Request): Promise<void> {
    switch (request.request) {
      case "ask":
        return this.tickets.ask(request.order.ticket as number, request.order);
      case "withdraw":
        return this.tickets.withdraw(request.ticket);
      default:
        return this.inTurn(request);
    }
  }

  /** Keeps an attempt's requests in order, as a worker may send `finish` during a slow `begin`. */
  private async inTurn(request: FolderRequest): Promise<void> {
    const { key } = request;
    const earlier = this.underWay.get(key) ?? Promise.resolve();
    const done = earlier.then(() => this.carryOut(request));
    this.underWay.set(key, done);
    await done;
    if (this.underWay.get(key) === done) this.underWay.delete(key);
  }

  private async carryOut(request: FolderRequest): Promise<void> {
    const { key } = request;
    switch (request.request) {
      case "begin":
        return this.send({ reply: "begin", key, begun: await this.begin(request) });
      case "finish": {
        const { use = null, trouble = null } = (await this.finish(key)) ?? {};
        return this.send({ reply: "finish", key, use, trouble });
      }
      case "forget":
        await this.finish(key);
        return this.records.remove(key);
    }
  }

  private async begin({ key, order, temporary }: Request & { request: "begin" }): Promise<Begun> {
    // A worker that died before its keeper's claim may have had a folder made for this attempt.
    if (this.inherited.has(key) || this.watched.has(key)) await this.finish(key);
    const placed = await this.tickets.take(order);
    if (placed.kind === "never") return { kind: "not_started", message: placed.message };
    if (placed.kind === "refused") {
      const refusals = describeRefusals(placed.refusals);
      return { kind: "lost", message: `a restart cost it its scratch: ${refusals}` };
    }
    const hold = placed.hold ?? holdOf(placed.reserved);
    const record = newRecord(key, placed.reserved, temporary);
    try {
      this.records.write(key, record);
      await mkdir(record.path, { mode: 0o700 });
    } catch (error) {
      await hold?.release();
      orNull(() => this.records.remove(key));
      const message = `cannot make its scratch ${record.path}: ${systemCause(error)}`;
      return { kind: "not_started", message };
    }
    this.watchFolder(key, record, hold);
    return { path: record.path };
  }

  /** If an earlier warden still watches the folder, waits for that warden to free it. */
  private async finish(key: string): Promise<ScratchRecord | null> {
    while (this.inherited.has(key) && !this.takeOverIfLeft(key)) await sleep(LOOK_MS / 5);
    const watched = this.watched.get(key);
    watched?.end.abort();
    await watched?.freed;
    return watched?.record ?? this.records.read(key);
  }

  /** Takes over a folder whose warden has died. False while another warden still watches it. */
  private takeOverIfLeft(key: string): boolean {
    const seen = this.records.read(key);
    if (seen !== null && isLookedAfter(seen)) return false;
    this.inherited.delete(key);
    // Read again, since the other warden may have freed the folder just before it exited.
    const record = this.records.read(key);
    if (!record?.warden) return true;

    record.warden = thisWarden();
    record.use.isPartial = true;
    if (record.reserved !== null) record.reserved.claim.pid = process.pid;
    orNull(() => this.records.write(key, record));
    const { reserved } = record;
    const restored = reserved && renew(reserved.domain, reserved.claim).catch(() => {});
    this.watchFolder(key, record, holdOf(reserved), restored);
    return true;
  }

  private watchFolder(
    key: string,
    record: ScratchRecord,
    hold: Hold | null,
    after?: unknown,
  ): void {
    const end = new AbortController();
    const save = (): void => void orNull(() => this.records.write(key, record));
    const freed = Promise.resolve(after)
      .then(() => watchFolder({ record, hold, ended: end.signal, save }))
      .then(() => {
        this.watched.delete(key);
        this.tickets.wakeAll();
      });
    this.watched.set(key, { record, end, freed });
  }

  private isRunning(key: string): boolean {
    const claim = readClaim(join(this.home, "attempts", key));
    if (typeof claim === "string") return false;
    return claim.result === null && isKept(claim);
  }
}

function newRecord(key: string, reserved: Reserved | null, temporary: string): ScratchRecord {
  const name = `snug-scratch-${key}-${randomBytes(6).toString("hex")}`;
  return {
    path: join(reserved?.domain.path ?? temporary, name),
    reserved,
    use: {
      domain: reserved?.domain.name ?? null,
      reservedInodes: reserved?.claim.footprintInodes ?? null,
      peakInodes: 1,
      isPartial: false,
      filledDomain: false,
    },
    trouble: null,
    warden: thisWarden(),
  };
}
