import { hostname } from "node:os";
import { Option, type Command } from "commander";
import { LIMITS } from "../../api/limits.js";
import * as kinds from "../../config/kinds.js";
import { assert, InputError } from "../../core/errors.js";
import { verdictJson, verdictText, type Verdict } from "../../core/inodes/admission.js";
import type { Domain } from "../../core/inodes/domain.js";
import { safeText } from "../../core/safe-text.js";
import { sendHeartbeats, startHeartbeat } from "../../inodes/heartbeat.js";
import {
  Hold,
  liveHolders,
  release,
  reserveAll,
  wouldAdmit,
  type InodeRequest,
} from "../../inodes/index.js";
import { Foreground } from "../../shell/child.js";
import { REFUSED } from "../../shell/exit-status.js";
import { addExamples, flagParser } from "../../shell/flags.js";
import { printJson, printLines, say } from "../../shell/output/print.js";
import { tableLines, titled } from "../../shell/output/table.js";
import { identify } from "../../system/process-identity.js";
import { systemCause } from "../../system/system-error.js";
import { chooseDomain, type DomainChoice } from "../choose-domain.js";

interface Options extends DomainChoice {
  footprint?: number;
  written?: number;
  holder?: string;
  pid?: number;
  /** In milliseconds. */
  wait?: number;
  dryRun?: boolean;
  release?: boolean;
  list?: boolean;
  heartbeat?: string;
  json?: boolean;
}

const MAX_PID = 2 ** 22;

export function define(command: Command): void {
  const add = <Value>(
    flag: string,
    argument: string,
    kind: kinds.Kind<Value>,
    help: string,
  ): Command => command.option(`${flag} <${argument}>`, help, flagParser(flag, kind));
  command
    .usage("[options] [-- COMMAND [ARG...]]")
    .description(
      "Reserve inodes in a domain if they fit, and exit 78 if they do not. The reservation " +
        "lasts while COMMAND runs, or else as long as the process that called snug.",
    )
    .argument("[words...]")
    .passThroughOptions()
    .option("--domain <NAME>", "a domain of snug.toml")
    .addOption(new Option("--path <DIR>", "the domain that holds this folder").conflicts("domain"));
  add("--footprint", "N", kinds.inodeCount, "the most inodes that the work takes");
  add("--written", "N", kinds.inodeCount, "how many of them exist already");
  add("--margin", "N", kinds.inodeCount, "inodes to leave unspent (the domain's, or 100000)");
  add("--holder", "NAME", kinds.text(LIMITS.nameLength), "a name, to change or release it by");
  add("--pid", "PID", kinds.wholeNumber(1, MAX_PID), "hold it as long as this process runs");
  add("--wait", "DURATION", kinds.duration(0, LIMITS.timeoutMs), "wait while others hold the room");
  command
    .addOption(new Option("--dry-run", "decide, but reserve nothing").conflicts("wait"))
    .addOption(
      new Option("--release", "release --holder").conflicts(["footprint", "dryRun", "list"]),
    )
    .addOption(new Option("--list", "list the reservations").conflicts("footprint"))
    .addOption(new Option("--heartbeat <JSON>").hideHelp())
    .option("--json", "print JSON");
  addExamples(
    command,
    "snug admit --domain scratch --footprint 250k --wait 2h -- tar xf env.tar",
    "snug admit --path /scratch/me --footprint 60000 || exit",
  );
  command.action(act);
}

async function act(words: string[], options: Options): Promise<void> {
  if (options.heartbeat !== undefined) return sendHeartbeats(options.heartbeat);
  const takesNoCommand = options.dryRun || options.release || options.list || options.pid;
  if (words.length > 0 && takesNoCommand) {
    throw new InputError("--dry-run, --release, --list and --pid take no command");
  }
  const domain = await chooseDomain(options);
  if (options.list) return listHolders(domain, options);
  if (options.release) return releaseHolder(domain, options);
  process.exitCode = await admit(domain, requestOf(words, options), words, options);
}

function requestOf(words: string[], options: Options): InodeRequest {
  if (options.footprint === undefined) throw new InputError("give --footprint N, in inodes");
  const pid = words.length > 0 || options.dryRun ? process.pid : (options.pid ?? process.ppid);
  if (identify(pid) === null) throw new InputError(`process ${pid} is not running; see --pid`);
  return {
    holder: options.holder ?? `${hostname()}:${process.pid}:${Date.now().toString(36)}`,
    pid,
    footprintInodes: options.footprint,
    writtenInodes: options.written ?? 0,
  };
}

async function admit(
  domain: Domain,
  request: InodeRequest,
  words: string[],
  options: Options,
): Promise<number> {
  const verdict = options.dryRun
    ? await wouldAdmit(domain, request)
    : await reserveWithin(domain, request, options.wait ?? 0);
  const isAdmitted = verdict.kind === "admitted";
  const line = `${isAdmitted ? "admitted to" : "refused by"} ${domain.name}: ${verdictText(verdict)}`;
  if (options.json)
    printJson({ domain: domain.name, holder: request.holder, ...verdictJson(verdict) });
  else if (words.length > 0) say(line);
  else printLines([safeText(line)]);
  if (!isAdmitted) return REFUSED;
  if (words.length === 0) {
    if (!options.dryRun && domain.scope === "shared") startHeartbeat({ domain, request });
    return 0;
  }
  const hold = new Hold([domain], request, (error) => say(systemCause(error)));
  return new Foreground().run(words, process.env, "inherit").finally(() => hold.release());
}

async function reserveWithin(
  domain: Domain,
  request: InodeRequest,
  waitMs: number,
): Promise<Verdict> {
  const admission = await reserveAll([domain], request, {
    waitMs,
    onWait: ({ verdict }) => say(`waiting for inodes in ${domain.name}: ${verdictText(verdict)}`),
  });
  const answer = admission.kind === "refused" ? admission : admission.answers[0];
  assert(answer !== undefined, "a domain gave no answer");
  return answer.verdict;
}

async function releaseHolder(domain: Domain, { holder, json }: Options): Promise<void> {
  if (holder === undefined) throw new InputError("--release needs --holder NAME; see --list");
  const released = await release(domain, holder);
  if (json) printJson({ domain: domain.name, holder, released });
  else say(released ? `released ${holder}` : `${holder} held nothing in ${domain.name}`);
}

async function listHolders(domain: Domain, { json }: Options): Promise<void> {
  const holders = (await liveHolders(domain)).map((held) => ({
    holder: held.holder,
    uid: held.uid,
    host: held.host,
    pid: held.pid,
    footprint_inodes: held.footprintInodes,
    written_inodes: held.writtenInodes,
  }));
  if (json) return printJson(holders);
  const columns = titled("HOLDER", "UID", "HOST", "PID", "FOOTPRINT", "WRITTEN");
  const rows = holders.map((row) => Object.values(row));
  printLines(tableLines(columns, rows));
}
