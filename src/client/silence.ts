/** Notices a home's server that has a call and does not answer, and says why. */
import type { RequestOptions } from "node:http";
import { holdUpOf, type HoldUp } from "../system/hold-up.js";
import { otherHostOf, readOwner, type Owner } from "../system/owner.js";
import { pause } from "./base-transport.js";
import { ping } from "./ping.js";
import type { Endpoint } from "./transport.js";

export interface Silence {
  message: string;
  /** It will not answer until someone lets it go on. */
  halted: boolean;
}

/** The call goes on waiting, unless this throws a `ServerSilent`. */
export type OnSilence = (silence: Silence) => void;

const LOOK_MS = 1000;
/** A server that is not halted gets this many looks to answer a ping before it is spoken of. */
const PATIENT_LOOKS = 4;

/** `subject` names the process, like `the server (pid 7)`. */
export function silenceOf(subject: string, pid: number, holdUp: HoldUp | null): Silence {
  return {
    message: `${subject} does not answer: ${causeText(pid, holdUp)}`,
    halted: holdUp !== null && holdUp.kind !== "disk",
  };
}

function causeText(pid: number, holdUp: HoldUp | null): string {
  switch (holdUp?.kind) {
    case "stopped":
      return `it is stopped, until \`kill -CONT ${pid}\``;
    case "traced":
      return "a debugger has stopped it";
    case "frozen":
      return `it is frozen, until its cgroup ${holdUp.cgroup} is thawed`;
    case "disk":
      return "it is waiting for a disk or a network filesystem";
    case undefined:
      return "it is busy or stuck";
  }
}

/** Passes on each thing once. */
export function withoutRepeats(onSilence: OnSilence): OnSilence {
  const told = new Set<string>();
  return (silence) => {
    if (!told.has(silence.message)) onSilence(silence);
    told.add(silence.message);
  };
}

/** It never cuts a call by itself, as a server that goes on will carry out what it was sent. */
export function watchSilence(
  home: string,
  onSilence: OnSilence,
): Pick<Endpoint, "answers" | "close"> {
  let asking: Promise<void> | null = null;
  let over: AbortController | null = null;
  const ask = async (place: RequestOptions, owner: Owner): Promise<void> => {
    over = new AbortController();
    try {
      await awaitPing(place, owner, withoutRepeats(onSilence), over.signal);
    } finally {
      over.abort();
      asking = null;
    }
  };
  return {
    async answers(place, mayBeQuiet) {
      const owner = readOwner(home);
      // Pings from every waiting client would load the server, and take its descriptors.
      if (owner === null || (mayBeQuiet && holdUpOfOwner(owner) === null)) return true;
      await (asking ??= ask(place, owner));
      return true;
    },
    close: () => over?.abort(),
  };
}

async function awaitPing(
  place: RequestOptions,
  owner: Owner,
  onSilence: OnSilence,
  signal: AbortSignal,
): Promise<void> {
  const settled = ping(place, signal, { patient: true }).then(() => true);
  const host = otherHostOf(owner);
  const subject = `the server (pid ${owner.pid}${host === null ? "" : ` on ${host}`})`;
  for (let looks = 1; !(await Promise.race([settled, pause(LOOK_MS, signal)])); looks += 1) {
    if (signal.aborted) return;
    const silence = silenceOf(subject, owner.pid, holdUpOfOwner(owner));
    if (silence.halted || looks >= PATIENT_LOOKS) onSilence(silence);
  }
}

function holdUpOfOwner(owner: Owner): HoldUp | null {
  return otherHostOf(owner) === null ? holdUpOf(owner.pid) : null;
}
