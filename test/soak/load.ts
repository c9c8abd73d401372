import { hogPath } from "../support/hog.js";
import type { Site } from "./site.js";

const PER_SUBMISSION = 25;
/** A short backlog keeps submissions coming for as long as the faults do. */
const MOST_WAITING = 100;

/** What each job does, and asks for. A hungry run holds next to nothing, and then ramps to 160 MB. */
const JOBS = {
  quick: { work: "", memory: "64M" },
  slow: { work: "sleep 0.4;", memory: "64M" },
  hungry: { work: 'sleep 0.4; "$1" 160 50 --step-ms 1;', memory: undefined },
};

export interface Expected {
  exitCode: number;
  rerun: boolean;
  isHungry: boolean;
}

/** Submits the runs, and remembers each one that is acknowledged. */
export class Load {
  readonly acknowledged = new Map<number, Expected>();
  private readonly hog = hogPath();

  constructor(
    private readonly site: Site,
    readonly total: number,
  ) {}

  /** From 0 to 1. */
  get progress() {
    return this.acknowledged.size / this.total;
  }

  async submitAll() {
    const { site } = this;
    for (let index = 0; this.progress < 1; index++) {
      await site.until(async () => (await site.client.status()).waiting! < MOST_WAITING);
      await this.submit(index);
    }
  }

  /** Most runs are short enough for a head start. The rest last long enough to be hit. */
  private async submit(index: number) {
    const { site } = this;
    const name = index % 20 === 1 ? "hungry" : index % 8 === 0 ? "slow" : "quick";
    const { work, memory } = JOBS[name];
    const rerun = index % 5 !== 0;
    const length = Math.min(PER_SUBMISSION, this.total - this.acknowledged.size);
    const exitCodes = Array.from({ length }, (_, place) => (place === 7 ? 1 + (index % 100) : 0));
    const begin = `echo $SNUG_RUN.$SNUG_ATTEMPT >> "$0"; echo output; ${work}`;
    const commands = exitCodes.map((exitCode) => ({
      argv: ["sh", "-c", `${begin} exit ${exitCode}`, site.ledger, this.hog],
    }));
    const submission = {
      job: { project: "", name },
      key: `soak-${index}`,
      cwd: site.root,
      options: { cpus: "1", memory, rerun },
      commands,
    };
    const { first_id } = await site.persist(() => site.client.submit(submission));
    exitCodes.forEach((exitCode, place) => {
      this.acknowledged.set(first_id + place, { exitCode, rerun, isHungry: name === "hungry" });
    });
  }
}
