/** Keeps a page of `snug top` up to date, and answers keys. No key waits for the server. */
import { pause as sleep } from "../../client/base-transport.js";
import type { Client } from "../../client/client.js";
import { ServerUnavailable } from "../../client/errors.js";
import { restAfterLoads } from "../../client/rest.js";
import { safeText } from "../../core/safe-text.js";
import { connect, failIfHalted } from "../../shell/connect.js";
import { paint } from "../../shell/output/terminal.js";
import { errorMessage } from "../../system/system-error.js";
import { commandOf } from "../../wording/run.js";
import { cancel, changePriority, pause, resume, type Action } from "./actions.js";
import { maySteer } from "./glance.js";
import { clip, filled } from "./lines.js";
import { OutputPage } from "./output-page.js";
import { QueuePage } from "./queue-page.js";
import { nameOf, runOf, type WorkRow } from "./rows.js";
import { Screen, type Size } from "./screen.js";

const PACE_MS = 1000;
const PATIENCE_MS = 3000;
const NOTICE_MS = 5000;
const AWAY = "the server is away or busy; this is the last that it said";
const TOO_LATE = "nothing can be done until the server answers";

const ACTIONS: Partial<Record<string, Action>> = {
  p: pause,
  r: resume,
  "+": changePriority(1),
  "=": changePriority(1),
  "-": changePriority(-1),
};

/** Resolves when the user quits. A server that cannot be asked at first is an error like any other. */
export async function showLive(): Promise<void> {
  let view: LiveView | null = null;
  const client = connect((silence) => (view ? view.warn(silence.message) : failIfHalted(silence)));
  const [queue, canSteer] = await Promise.all([QueuePage.of(client), maySteer(client)]);
  view = new LiveView(client, queue, canSteer);
  await view.run();
}

class LiveView {
  private readonly screen = new Screen({
    pressed: (key) => this.press(key),
    exposed: () => this.draw(),
  });
  private output: OutputPage | null = null;
  /** The row as it was when `c` was pressed. */
  private toCancel: WorkRow | null = null;
  /** Why the page is not up to date. */
  private trouble: string | null = null;
  private notice: { text: string; until: number } | null = null;
  private rest = new AbortController();
  private actions = Promise.resolve();
  private isDrawDue = false;
  private quit = (): void => {};
  /** Its calls fail at once while the server is away. All that keys do goes through it. */
  private readonly client: Client;

  /** `patient` waits for the server's return, and only ever reads. */
  constructor(
    private readonly patient: Client,
    private readonly queue: QueuePage,
    private readonly canSteer: boolean,
  ) {
    this.client = patient.withoutWaiting();
  }

  run(): Promise<void> {
    this.screen.open();
    return Promise.race([new Promise<void>((quit) => (this.quit = quit)), this.keepFresh()]);
  }

  warn(trouble: string): void {
    this.trouble = trouble;
    this.draw();
  }

  private get page(): QueuePage | OutputPage {
    return this.output ?? this.queue;
  }

  /** What the first line and the last leave. */
  private get bodySize(): Size {
    const { width, height } = this.screen.size;
    return { width, height: Math.max(0, height - 2) };
  }

  private async keepFresh(): Promise<never> {
    const restAfter = restAfterLoads();
    for (let restMs = PACE_MS; ;) {
      if (!this.rest.signal.aborted) await sleep(restMs, this.rest.signal);
      this.rest = new AbortController();
      const began = performance.now();
      const patience = setTimeout(() => this.warn(this.trouble ?? AWAY), PATIENCE_MS);
      let trouble: string | null = null;
      try {
        await this.page.refresh(this.trouble === null ? this.client : this.patient);
      } catch (error) {
        trouble = error instanceof ServerUnavailable ? AWAY : errorMessage(error);
      }
      clearTimeout(patience);
      restMs = Math.max(PACE_MS, restAfter(performance.now() - began));
      this.trouble = trouble;
      this.draw();
    }
  }

  private press(key: string): void {
    const { toCancel } = this;
    this.toCancel = null;
    this.notice = null;
    const lines = stepOf(key, Math.max(1, this.page.pageLines(this.bodySize)));
    if (toCancel !== null) {
      if (key === "y") this.steer(cancel, toCancel);
      else this.tell("nothing was cancelled");
    } else if (lines !== null) this.page.scroll(lines);
    else if (this.output !== null) this.pressOnOutput(key, this.output);
    else this.pressOnQueue(key);
    this.draw();
  }

  private pressOnOutput(key: string, output: OutputPage): void {
    if (key === "tab") output.switchStream();
    else if (["q", "escape", "return", "o"].includes(key)) this.output = null;
    this.rest.abort();
  }

  private pressOnQueue(key: string): void {
    if (key === "q") return this.quit();
    if (key === "tab") return this.queue.nextList();
    if (key === "escape") this.queue.chosen = null;
    const action = ACTIONS[key];
    const opens = key === "return" || key === "o";
    if (action === undefined && !opens && key !== "c") return;

    const row = this.queue.chosen;
    if (row === null || row.kind === "worker") this.tell("choose a run or a batch with ↑ and ↓");
    else if (opens) this.inTurn(() => this.openOutput(row));
    else if (!this.canSteer) this.tell("this token may only read");
    else if (action === undefined) this.toCancel = row;
    else this.steer(action, row);
  }

  private async openOutput(row: WorkRow): Promise<null> {
    const output = await OutputPage.of(this.client, row);
    await output.refresh(this.client);
    this.output = output;
    this.toCancel = null;
    return null;
  }

  private steer(action: Action, row: WorkRow): void {
    this.inTurn(() => action(this.client, row));
  }

  /** Does the work after that of earlier keys, and tells the user what came of it. */
  private inTurn(work: () => Promise<string | null>): void {
    if (this.trouble !== null) return this.tell(TOO_LATE);
    const deadline = performance.now() + PATIENCE_MS;
    this.notice = { text: "…", until: Infinity };
    this.actions = this.actions.then(async () => {
      const isInTime = await answersBy(this.client, deadline);
      this.tell(isInTime ? await work().catch(errorMessage) : TOO_LATE);
      this.draw();
      this.rest.abort();
    });
  }

  private tell(text: string | null): void {
    this.notice = text === null ? null : { text, until: Date.now() + NOTICE_MS };
  }

  /** Keys that come together, as from one that is held down, are drawn once. */
  private draw(): void {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    setImmediate(() => {
      this.isDrawDue = false;
      const { width, height } = this.screen.size;
      const top =
        this.trouble === null
          ? this.page.headline(width)
          : paint("red", clip(safeText(this.trouble), width));
      const body = this.page.body(this.bodySize);
      this.screen.draw(filled([top, ...body, this.lastLine(width)], height));
    });
  }

  private lastLine(width: number): string {
    if (this.toCancel !== null) {
      const run = runOf(this.toCancel);
      const what = this.toCancel.kind === "batch" || !run ? run?.job : commandOf(run);
      const question = paint("bold", `cancel ${nameOf(this.toCancel)}? y/n`);
      return clip(`${question}  ${safeText(what ?? "")}`, width);
    }
    const { notice } = this;
    if (notice !== null && Date.now() < notice.until) return clip(safeText(notice.text), width);
    return this.page.hints(width, this.canSteer);
  }
}

/** A server that is frozen or stuck would carry out an order whenever it went on, so it is asked first. */
async function answersBy(client: Client, deadline: number): Promise<boolean> {
  const answered = client.callRepeatably("GET /v1/ping").then(
    () => true,
    () => false,
  );
  const late = sleep(Math.max(0, deadline - performance.now())).then(() => false);
  return (await Promise.race([answered, late])) && performance.now() < deadline;
}

/** How many lines a key moves down by. Null for other keys. */
function stepOf(key: string, page: number): number | null {
  const moves: [lines: number, down: string[], up: string[]][] = [
    [1, ["down", "j"], ["up", "k"]],
    [page, ["pagedown", "space"], ["pageup"]],
    [Infinity, ["end", "G"], ["home", "g"]],
  ];
  for (const [lines, down, up] of moves) {
    if (down.includes(key)) return lines;
    if (up.includes(key)) return -lines;
  }
  return null;
}
