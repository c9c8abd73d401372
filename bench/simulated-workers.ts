import { Connection } from "../src/worker/connection.js";
import type { RemoteOptions } from "../src/client/remote.js";
import { unfinishedReport, type AttemptId } from "../src/core/scheduler/attempt.js";
import { helloOf } from "../test/support/hello.js";

/** A worker's real connection, behind which every attempt succeeds at once without a process. */
export class SimulatedWorker {
  readonly joined: Promise<void>;
  readonly connection: Connection;
  readonly breaks: string[] = [];

  /** `stored` is called for each result once the server has made it durable. */
  constructor(name: string, remote: RemoteOptions, stored: (id: AttemptId) => void) {
    let welcomed = (): void => {};
    this.connection = new Connection(remote, {
      hello: () => helloOf(name, { cpus: 4, memoryMib: 8192 }, ["os=linux"]),
      cutOff: (cause) => this.breaks.push(cause.message),
      obey: (order) => {
        if (order.order === "welcome") welcomed();
        if (order.order === "start") this.succeed(order.launch.id);
        if (order.order !== "forget") return;
        this.connection.reporter.forget(order.id);
        stored(order.id);
      },
    });
    this.joined = new Promise((resolve, reject) => {
      welcomed = resolve;
      this.connection.run().catch(reject);
    });
  }

  private succeed(id: AttemptId): void {
    const now = Date.now();
    const report = unfinishedReport({ id, startedAt: now }, { kind: "exited" }, now);
    const usage = { ...report.usage, peakMemoryBytes: 2 ** 24, peakCpus: 1, cpuMs: 1 };
    this.connection.reporter.ended({ ...report, exitCode: 0, usage });
  }
}
