import { timeLimit } from "../config/run-kinds.js";
import { RUN_SETTINGS } from "../config/run-settings.js";

/** What `retry` and `update` may change. With no flag a run keeps its own value, so none is built in. */
export const RESIZING = {
  cpus: { ...RUN_SETTINGS.cpus, builtIn: undefined },
  memory: { ...RUN_SETTINGS.memory, builtIn: undefined },
  timeout: { kind: timeLimit, argument: "DURATION", help: "stop an attempt after 90s, 2h, ..." },
};

export interface Resizing {
  cpus: string;
  memory: string;
  timeout: number;
}
