/** Gives commands their submitters' surroundings, as far as this worker's own allow. */
import { settle, type Adjustments, type Bounds, type Surroundings } from "../core/surroundings.js";
import { ownBounds } from "../system/surroundings.js";

export interface Inherited {
  adjustments?: Adjustments;
  /** Absent if nothing falls short. */
  notices?: string[];
}

export const RESTART_REMEDY =
  "after snug server stop, which leaves running commands alone, the next command starts it anew";

export class Inheritance {
  /** The runs of one submission share their surroundings. */
  private readonly settled = new WeakMap<Surroundings, Inherited>();

  /** A server may have been started by chance, from any shell. A worker was started on purpose. */
  constructor(
    private readonly embedded: boolean,
    readonly bounds: Bounds = ownBounds(embedded),
  ) {}

  settle(wanted: Surroundings | undefined): Inherited {
    if (wanted === undefined) return {};
    let inherited = this.settled.get(wanted);
    if (inherited === undefined) {
      const { adjustments, shortfalls } = settle(wanted, this.bounds);
      const notices = shortfalls.length === 0 ? undefined : [this.noticeOf(shortfalls)];
      this.settled.set(wanted, (inherited = { adjustments, notices }));
    }
    return inherited;
  }

  private noticeOf(shortfalls: string[]): string {
    const gets = `commands get ${shortfalls.join("; ")}`;
    if (this.embedded) return `${gets}, as the server was started that way; ${RESTART_REMEDY}`;
    return `on ${this.bounds.host}, ${gets}`;
  }
}
