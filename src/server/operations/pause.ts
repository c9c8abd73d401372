import type { PauseView } from "../../api/views.js";
import type { Context } from "../context.js";

/** Stops or restarts the starting of attempts, and resolves once that is durable. */
export function setPaused(
  { engine, log }: Pick<Context, "engine" | "log">,
  paused: boolean,
): Promise<PauseView> {
  return engine.command(() => {
    const changed = engine.meta.paused !== paused;
    if (changed) log.info(paused ? "paused" : "resumed");
    engine.setMeta({ paused });
    return { paused, changed, running: engine.countRunning() };
  });
}
