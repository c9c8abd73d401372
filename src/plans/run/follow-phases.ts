/** Follows a plan's runs, with progress counted in steps. */
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";
import { enclosingRun } from "../../shell/connect.js";
import { Progress, type Counts } from "../../shell/follow/progress.js";
import { WaitNotice } from "../../shell/follow/wait-notice.js";
import { unsaidOf } from "../../shell/output/notices.js";
import { say } from "../../shell/output/print.js";
import { summaryOf } from "../../shell/output/run-text.js";
import { keptHomeText } from "../../wording/plan.js";

const RECOUNT_MS = 1000;
const TAIL_LINES = 10;
const TAIL_BYTES = 4096;

export interface Followed {
  /** By phase. */
  runs: Map<string, number>;
  totalSteps: number;
  countFinishedSteps(): Promise<number>;
}

/** Returns each run that ended. Those behind a failure are cancelled, for a resumption replaces them. */
export async function followPhases(client: Client, plan: Followed): Promise<Map<number, RunView>> {
  const phases = new Map([...plan.runs].map(([phase, id]) => [id, phase]));
  const counts: Counts = {
    total: plan.totalSteps,
    ended: await plan.countFinishedSteps(),
    failed: 0,
    running: null,
    remainingMs: null,
  };
  const progress = await Progress.start(counts, true);
  const tell = (message: string): void => {
    progress.clear();
    say(message);
  };
  const recount = async (): Promise<void> => {
    counts.ended = await plan.countFinishedSteps().catch(() => counts.ended);
  };
  const timer = setInterval(() => void recount(), RECOUNT_MS);
  const waitNotice = new WaitNotice(client, tell);
  const ended = new Map<number, RunView>();
  const blocked = new Set<number>();
  const announced = new Map<number, number>();
  try {
    for await (const event of client.watch({
      runs: [...phases.keys()],
      from_run: enclosingRun(),
      retries: true,
    })) {
      if (event.event === "progress") counts.running = event.running;
      if (event.event === "blocked") blocked.add(event.id);
      if ("run" in event && event.event !== "waiting") blocked.delete(event.run.id);
      if (event.event === "waiting") waitNotice.waiting(event.run.id);
      if (event.event === "started") {
        waitNotice.over();
        // The event comes again when a running attempt changes, as when it is being cancelled.
        const { id, attempts } = event.run;
        if (announced.get(id) !== attempts.length) tell(`${phases.get(id)} started as run ${id}`);
        announced.set(id, attempts.length);
      }
      if (event.event !== "ended") continue;
      const { run } = event;
      // A phase that is retried meanwhile counts by its last end.
      if (ended.get(run.id)?.state === "failed") counts.failed -= 1;
      ended.set(run.id, run);
      await recount();
      const keptHome = await keptHomeNotice(client, run);
      if (run.state === "failed") {
        counts.failed += 1;
        const lines = (await lastWords(client, run)).filter((line) => line !== keptHome);
        for (const line of lines) tell(`${phases.get(run.id)} | ${line}`);
      }
      if (keptHome !== null) tell(keptHome);
      unsaidOf(run).forEach(tell);
      const steps = `${counts.ended} of ${counts.total} steps done`;
      tell(`${summaryOf(run, phases.get(run.id))}; ${steps}`);
    }
  } finally {
    clearInterval(timer);
    waitNotice.over();
    progress.stop();
  }
  if (blocked.size > 0) await client.cancel({ runs: [...blocked] });
  return ended;
}

async function keptHomeNotice(client: Client, run: RunView): Promise<string | null> {
  const { receipt } = await client.runDetail(run.id);
  if (!receipt?.kept_home) return null;
  return keptHomeText(receipt.phase_id, receipt.kept_home, receipt.host);
}

/** The end of a run's log, which names the step that failed or the clause that was broken. */
async function lastWords(client: Client, run: RunView): Promise<string[]> {
  if (!run.attempts.at(-1)?.stderr_bytes) return [];
  let tail = Buffer.alloc(0);
  const request = { run: run.id, attempt: run.attempts.length, stream: "stderr" } as const;
  for await (const bytes of client.log(request)) {
    tail = Buffer.concat([tail, bytes]).subarray(-TAIL_BYTES);
  }
  const lines = tail.toString().trimEnd().split("\n").slice(-TAIL_LINES);
  return lines.map((line) => line.replace(/^snug: /, ""));
}
