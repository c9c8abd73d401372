/** Submits the unfinished phases, each stage after the one before. */
import { LIMITS } from "../../api/limits.js";
import type { Submission } from "../../api/submission.js";
import type { RunView } from "../../api/views.js";
import type { Client } from "../../client/client.js";

export interface PhaseSubmission {
  phase: string;
  submission: Submission;
}

/**
 * Returns the run of each phase. A run that an earlier call left waiting or running is taken over,
 * unless a stage before it starts afresh. A refusal cancels what this call had submitted.
 */
export async function submitPhases(
  client: Client,
  stages: PhaseSubmission[][],
): Promise<Map<string, number>> {
  const runs = new Map<string, number>();
  const submitted: number[] = [];
  let after: number[] = [];
  const replace = async (earlier: number | undefined, submission: Submission): Promise<number> => {
    if (earlier !== undefined) await client.cancel({ runs: [earlier] });
    const { first_id: id } = await client.submit(submission);
    submitted.push(id);
    return id;
  };
  try {
    for (const stage of stages.filter((phases) => phases.length > 0)) {
      const mayTakeOver = submitted.length === 0;
      const live = await liveRuns(client, stage);
      const ids: number[] = [];
      for (const { phase, submission } of stage) {
        const earlier = live.find((run) => isSameWork(run, submission))?.id;
        const isTakenOver = earlier !== undefined && mayTakeOver;
        const id = isTakenOver ? earlier : await replace(earlier, { ...submission, after });
        runs.set(phase, id);
        ids.push(id);
      }
      after = ids;
    }
  } catch (error) {
    if (submitted.length > 0) await client.cancel({ runs: submitted });
    throw error;
  }
  return runs;
}

function liveRuns(client: Client, stage: PhaseSubmission[]): Promise<RunView[]> {
  const job = stage[0]?.submission.job.name;
  return client.runs({ states: ["waiting", "running"], job, limit: LIMITS.listedRuns });
}

function isSameWork({ command }: RunView, { commands }: Submission): boolean {
  return JSON.stringify(command) === JSON.stringify(commands[0]?.argv);
}
