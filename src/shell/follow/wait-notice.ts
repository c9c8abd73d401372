import type { Client } from "../../client/client.js";

/** A shorter wait is not worth a word. */
const MOMENT_MS = 1000;

/** Says once why a run waits, if it waits for more than a moment. */
export class WaitNotice {
  private timer: NodeJS.Timeout | null = null;
  private isTold = false;

  constructor(
    private readonly client: Client,
    private readonly tell: (message: string) => void,
  ) {}

  waiting(id: number): void {
    if (this.isTold || this.timer !== null) return;
    // The watch reports a server that fails, so a failure here needs no word.
    this.timer = setTimeout(() => void this.explain(id).catch(() => {}), MOMENT_MS);
  }

  over(): void {
    if (this.timer !== null) clearTimeout(this.timer);
    this.timer = null;
  }

  private async explain(id: number): Promise<void> {
    const why = await this.client.why(id);
    if (this.timer === null || this.isTold || why.state !== "waiting") return;
    this.isTold = true;
    this.tell(`run ${id} is ${why.text}`);
  }
}
