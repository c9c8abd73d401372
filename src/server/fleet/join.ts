/** Lets a worker in, and brings what it holds and what the server counts into agreement. */
import type { Hello } from "../../api/worker-protocol.js";
import { workerLabels } from "../../core/queues/labels.js";
import { endQuarantine, workerJoined } from "../../core/scheduler/fleet.js";
import type { State } from "../../core/scheduler/state.js";
import type { WorkerFacts } from "../../core/scheduler/worker.js";
import { sha256 } from "../../system/sha256.js";
import type { Context } from "../context.js";
import { disownEnded, resumeAttempts } from "../engine/unreported.js";
import { blamed, Refusal } from "../refusal.js";

type Parts = Pick<Context, "home" | "engine">;

export function factsOf(hello: Hello): WorkerFacts {
  const { name, room, measuredBy, launcher, boot } = hello;
  const labels = blamed("labels", () => workerLabels(name, hello.labels));
  const folder = sha256(hello.folder);
  return { name, labels, room, measuredBy, launcher, embedded: false, identity: { folder, boot } };
}

/** A name belongs to one state folder for as long as that is connected or has attempts. */
export function refuseIfNameInUse(state: State, { name, identity }: WorkerFacts): void {
  const holder = state.workers.get(name);
  if (holder === undefined || holder.identity.folder === identity.folder) return;
  const remedy = "give this one another with --name";
  if (holder.embedded) {
    throw new Refusal("refused", `${name} is the name of the server's own worker; ${remedy}`);
  }
  if (holder.awaySince === null) {
    throw new Refusal("refused", `a worker named ${name} is already connected; ${remedy}`);
  }
  if (holder.running.size > 0) {
    const held = `another worker named ${name} has attempts until its lease lapses`;
    throw new Refusal("refused", `${held}; wait for that, or ${remedy}`);
  }
}

/** The orders that follow from this go out as effects, so only once the join is durable. */
export function join(parts: Parts, facts: WorkerFacts, hello: Hello): void {
  const { attempts: held, justStarted } = hello;
  const { state } = parts.engine;
  const rebooted = state.workers.get(facts.name)?.identity.boot !== facts.identity.boot;
  const worker = workerJoined(state, facts);
  if (justStarted) endQuarantine(state, worker);
  disownEnded(state, worker, held);
  resumeAttempts(parts, worker, { held, rebooted });
}
