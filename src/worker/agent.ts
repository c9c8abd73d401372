import { randomUUID } from "node:crypto";
import { SERVER_DEFAULTS } from "../api/defaults.js";
import { PROTOCOL, type Hello } from "../api/worker-protocol.js";
import { pause } from "../client/base-transport.js";
import { ApiError, ConnectionBroken } from "../client/errors.js";
import type { RemoteOptions } from "../client/remote.js";
import { count, formatMib } from "../core/units.js";
import { ownEnvironment } from "../runner/launch-order.js";
import { Runner, type RunnerOptions } from "../runner/runner.js";
import { bootId } from "../system/process-identity.js";
import { Attempts } from "./attempts.js";
import { Connection, type Party } from "./connection.js";
import type { WorkerOrder } from "./session.js";
import { takeStateFolder, type StateFolder } from "./state-folder.js";

export interface AgentOptions extends Omit<RunnerOptions, "logMaxBytes"> {
  remote: RemoteOptions;
  name: string;
  /** As `key=value`, besides those that it detects. */
  labels: string[];
  /** Takes one line for the operator. */
  tell(message: string): void;
}

/** After these the server will never again take this worker's word on its attempts. */
const DISOWNED = new Set(["unauthorized", "refused"]);
const KILL_WAIT_MS = 10_000;

/** A worker with a connection: the process behind `snug worker`. */
export class Agent implements Party {
  private readonly connection: Connection;
  private readonly attempts: Attempts;
  /** Where the system cannot tell a reboot, any restart is taken for one. */
  private readonly boot = bootId() ?? randomUUID();
  private hasJoined = false;
  private busyAtMs = performance.now();
  private lastComplaint: string | null = null;

  static async open(options: AgentOptions): Promise<Agent> {
    const folder = takeStateFolder(options.home, options.name);
    let agent: Agent | null = null;
    // Each start order brings the server's own cap on logs.
    const settings = { ...options, home: folder.path, logMaxBytes: SERVER_DEFAULTS.logMaxBytes };
    const runner = await Runner.open(settings, {
      ended: (report) => void agent?.attempts.ended(report),
      sampled: (samples) => agent?.connection.reporter.sampled(samples),
      roomChanged: (room) => agent?.connection.reporter.roomChanged(room),
      // Labels travel only in a hello.
      gpusChanged: () => agent?.connection.rejoin(),
      scratchAnswered: (ticket, answer) =>
        agent?.connection.reporter.scratchAnswered(ticket, answer),
    });
    agent = new Agent(options, folder, runner);
    return agent;
  }

  private constructor(
    private readonly options: AgentOptions,
    private readonly folder: StateFolder,
    private readonly runner: Runner,
  ) {
    const ownEnv = ownEnvironment(process.env, options.remote.token);
    this.connection = new Connection(options.remote, this);
    this.attempts = new Attempts(folder.path, runner, this.connection, ownEnv);
  }

  /** Works until `stop`, and returns how many attempts it left running. Throws a final refusal. */
  async run(): Promise<number> {
    try {
      await this.connection.run();
      return this.attempts.running;
    } catch (error) {
      // A mistyped token at a restart must not cost the attempts that were adopted.
      const disowned = this.hasJoined && error instanceof ApiError && DISOWNED.has(error.code);
      if (disowned) await this.killAttempts();
      throw error;
    } finally {
      this.attempts.close();
      await this.runner.close();
      this.folder.release();
    }
  }

  /** Running attempts go on, for the next worker of this name to adopt. */
  stop(): void {
    this.connection.close();
  }

  /** How long it has had nothing to do, as far as earlier calls of this have seen. */
  idleMs(): number {
    if (this.attempts.running > 0) this.busyAtMs = performance.now();
    return performance.now() - this.busyAtMs;
  }

  hello(): Hello {
    const { options, runner } = this;
    return {
      protocol: PROTOCOL,
      name: options.name,
      folder: this.folder.id,
      boot: this.boot,
      justStarted: !this.hasJoined,
      labels: [...runner.labels, ...options.labels],
      room: runner.room(),
      measuredBy: runner.measuredBy,
      launcher: runner.launcher,
      attempts: this.attempts.ids(),
    };
  }

  obey(order: WorkerOrder): void {
    switch (order.order) {
      case "welcome":
        return this.welcomed();
      case "start":
        this.busyAtMs = performance.now();
        return this.attempts.start(order);
      case "stop":
        return this.attempts.stop(order.id, order.graceMs);
      case "freeze":
        return this.runner.setFrozen(order.id, order.isFrozen);
      case "signal":
        return this.runner.signal(order.id, order);
      case "forget":
        return this.attempts.forget(order.id);
      case "ask_scratch":
        return this.runner.scratch.ask(order.scratch);
      case "withdraw_scratch":
        return this.runner.scratch.withdraw(order.ticket);
      default:
        return;
    }
  }

  cutOff(error: Error): void {
    this.runner.scratch.withdrawAll();
    const cause = error instanceof ConnectionBroken ? "the connection broke" : error.message;
    if (cause !== this.lastComplaint) this.options.tell(`${cause}; trying again`);
    this.lastComplaint = cause;
  }

  private welcomed(): void {
    const { cpus, memoryMib, gpus } = this.runner.room().capacity;
    const room = [count(cpus, "CPU"), formatMib(memoryMib), ...(gpus ? [count(gpus, "GPU")] : [])];
    const limits = `limits by ${this.runner.measuredBy}`;
    this.options.tell(`joined as ${this.options.name} with ${room.join(", ")}; ${limits}`);
    if (this.runner.gpuTrouble) this.options.tell(this.runner.gpuTrouble);
    if (this.hasJoined) this.attempts.shipAgain();
    this.hasJoined = true;
    this.lastComplaint = null;
  }

  private async killAttempts(): Promise<void> {
    for (const id of this.attempts.ids()) this.attempts.forget(id);
    const giveUpAtMs = performance.now() + KILL_WAIT_MS;
    while (this.attempts.running > 0 && performance.now() < giveUpAtMs) await pause(20);
  }
}
