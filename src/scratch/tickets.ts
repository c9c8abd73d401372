/** A ticket is the warden's reservation, or its try for one, for a run that has not started yet. */
import type { Domain } from "../core/inodes/domain.js";
import type { ScratchAnswer } from "../core/inodes/scratch.js";
import type { ScratchOrder } from "../core/scheduler/attempt.js";
import { Hold } from "../inodes/hold.js";
import { systemCause } from "../system/system-error.js";
import { placeScratch, type Placement, type Reserved } from "./place.js";

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5000;

interface Ticket {
  order: ScratchOrder;
  admitted: { reserved: Reserved | null; hold: Hold | null } | null;
  /** Cuts short the pause before the ticket's next try. */
  wake: () => void;
}

export class Tickets {
  private readonly tickets = new Map<number, Ticket>();

  constructor(
    private readonly ownDomains: () => Promise<Domain[]>,
    private readonly tell: (ticket: number, answer: ScratchAnswer) => void,
  ) {}

  async ask(id: number, order: ScratchOrder): Promise<void> {
    const ticket: Ticket = { order, admitted: null, wake: () => {} };
    this.tickets.set(id, ticket);
    const isWanted = (): boolean => this.tickets.get(id) === ticket;
    for (let pauseMs = FIRST_PAUSE_MS; isWanted(); pauseMs *= 1.25) {
      // Set up before the try, so that a wake-up during the try is not missed.
      const woken = new Promise<void>((resolve) => (ticket.wake = resolve));
      const placement = await this.place(order);
      if (placement.kind === "admitted") {
        ticket.admitted = { reserved: placement.reserved, hold: holdOf(placement.reserved) };
        return isWanted() ? this.tell(id, { kind: "admitted" }) : this.giveBack(ticket);
      }
      if (!isWanted()) return;
      this.tell(id, placement);
      const timer = setTimeout(ticket.wake, Math.min(pauseMs, LONGEST_PAUSE_MS)).unref();
      await woken;
      clearTimeout(timer);
    }
  }

  async withdraw(id: number): Promise<void> {
    const ticket = this.tickets.get(id);
    this.tickets.delete(id);
    if (ticket !== undefined) await this.giveBack(ticket);
  }

  withdrawAll(): void {
    for (const id of this.tickets.keys()) void this.withdraw(id);
  }

  /** Hands a ticket's reservation to its attempt. If a restart lost it, tries once more. */
  async take(order: ScratchOrder): Promise<Placement & { hold?: Hold | null }> {
    const admitted = order.ticket === null ? null : this.tickets.get(order.ticket)?.admitted;
    if (order.ticket !== null) this.tickets.delete(order.ticket);
    return admitted ? { kind: "admitted", ...admitted } : this.place(order);
  }

  /** Some room has come free. */
  wakeAll(): void {
    for (const ticket of this.tickets.values()) ticket.wake();
  }

  private async giveBack({ admitted }: Ticket): Promise<void> {
    if (!admitted?.hold) return;
    await admitted.hold.release();
    this.wakeAll();
  }

  private async place(order: ScratchOrder): Promise<Placement> {
    try {
      return await placeScratch(order.domains ?? (await this.ownDomains()), order);
    } catch (error) {
      return { kind: "never", message: `its worker's domains are unusable: ${systemCause(error)}` };
    }
  }
}

/** Errors are ignored: a failed heartbeat is repeated, and this process's end releases the hold. */
export function holdOf(reserved: Reserved | null): Hold | null {
  return reserved && new Hold([reserved.domain], reserved.claim, () => {});
}
