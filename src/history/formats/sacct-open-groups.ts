import { emptyGroup, PackedGroups, type Group } from "./sacct-group.js";

/** A job waits for its steps until at least this many other jobs have been seen. */
const OPEN_JOBS = 5000;
/** A power of two, and enough to leave most slots free. */
const SLOTS = 16_384;

/** The rows of a dump's latest jobs, by id. A group may be changed only until the next is opened. */
export class OpenGroups {
  private older = new Generation();
  private newer = new Generation();

  /** `close` gets each group once it can wait no longer, in the order of their first rows. */
  constructor(private readonly close: (group: Group) => void) {}

  find(id: string, hash = hashOf(id)): Group | undefined {
    return this.newer.find(id, hash) ?? this.older.find(id, hash);
  }

  findOrOpen(id: string): Group {
    const hash = hashOf(id);
    const found = this.find(id, hash);
    if (found !== undefined) return found;
    if (this.newer.size >= OPEN_JOBS) {
      this.older.empty(this.close);
      [this.older, this.newer] = [this.newer, this.older];
    }
    return this.newer.open(id, hash);
  }

  closeAll(): void {
    this.older.empty(this.close);
    this.newer.empty(this.close);
  }
}

/** A hash table that is used again and again. Unlike a Map, it reads no id to find one missing. */
class Generation {
  size = 0;
  /** A number is a place in `packed`. */
  private readonly groups: (Group | number)[] = [];
  private readonly packed = new PackedGroups();
  private readonly ids: string[] = [];
  private readonly hashes = new Int32Array(OPEN_JOBS);
  /** Places in those lists, from 1. */
  private readonly slots = new Uint16Array(SLOTS);

  find(id: string, hash: number): Group | undefined {
    for (let slot = hash % SLOTS; ; slot = (slot + 1) % SLOTS) {
      const at = (this.slots[slot] ?? 0) - 1;
      if (at < 0) return undefined;
      if (this.hashes[at] === hash && this.ids[at] === id) return (this.groups[at] = this.at(at));
    }
  }

  open(id: string, hash: number): Group {
    const at = this.size++;
    const previous = at > 0 ? this.groups[at - 1] : undefined;
    if (typeof previous === "object") this.groups[at - 1] = this.packed.pack(previous) ?? previous;
    let slot = hash % SLOTS;
    while (this.slots[slot] !== 0) slot = (slot + 1) % SLOTS;
    this.slots[slot] = at + 1;
    this.ids[at] = id;
    this.hashes[at] = hash;
    return (this.groups[at] = emptyGroup());
  }

  empty(take: (group: Group) => void): void {
    for (let at = 0; at < this.size; at++) take(this.at(at));
    this.size = 0;
    this.groups.fill(0);
    this.slots.fill(0);
    this.packed.clear();
  }

  private at(index: number): Group {
    const group = this.groups[index] ?? 0;
    return typeof group === "number" ? this.packed.unpack(group) : group;
  }
}

/** 30 bits. */
function hashOf(id: string): number {
  let hash = 0;
  for (let at = 0; at < id.length; at++) hash = Math.imul(hash ^ id.charCodeAt(at), 0x9e3779b1);
  return (hash ^ (hash >>> 16)) & 0x3fffffff;
}
