import type { ClientPause } from "../../store/schema.js";
import type { Context } from "../context.js";
import { resumeRuns } from "../operations/hold.js";

const CHECK_MS = 500;

/** Resumes the runs that Ctrl-Z paused, once their client has died. A killed one cannot say so. */
export class ClientPauses {
  private timer: NodeJS.Timeout | undefined;
  private stopped = false;

  constructor(private readonly parts: Pick<Context, "engine" | "store" | "readers" | "log">) {
    this.checkSoon();
  }

  checkSoon(): void {
    const { engine, log } = this.parts;
    if (this.stopped || engine.meta.clientPauses.length === 0) return;
    this.timer ??= setTimeout(() => {
      void Promise.all(engine.meta.clientPauses.map((pause) => this.check(pause)))
        .catch((err: unknown) => log.warn({ err }, "resume not yet stored"))
        .then(() => {
          this.timer = undefined;
          this.checkSoon();
        });
    }, CHECK_MS);
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  private async check(pause: ClientPause): Promise<void> {
    const { engine, store, readers } = this.parts;
    const query = "runs" in pause ? { ids: pause.runs } : { batch: pause.batches[0] };
    const [run] = await store.runs({ ...query, newestFirst: true, limit: 1 });
    if (run && readers.isReading(run)) return;
    if (run) await resumeRuns(this.parts, { ...pause, by_client: true });
    await engine.command(() => {
      engine.setMeta({ clientPauses: engine.meta.clientPauses.filter((other) => other !== pause) });
    });
  }
}
