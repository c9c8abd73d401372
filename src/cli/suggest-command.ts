/** Leads from a word that is no command of snug's to the command that was meant. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellQuote } from "../core/command-text.js";
import { nearest } from "../system/suggest.js";

/** What pueue, Docker, Slurm, PBS, LSF and shells call each thing. The flags are task-spooler's. */
const OTHER_WORDS: Record<string, string> = {
  run: "exec srun salloc",
  submit: "add create qsub bsub",
  map: "parallel xargs",
  wait: "-w",
  ls: "status list ps queue squeue sacct qstat bjobs history -l",
  show: "inspect describe info scontrol seff -i -s",
  logs: "log output cat -c -o",
  "logs -f": "follow attach -t",
  "logs -f --tail 10": "tail",
  why: "explain sprio",
  top: "stats sstat watch monitor events htop",
  cancel: "kill stop abort remove rm delete scancel qdel bkill -k -r",
  retry: "restart rerun requeue",
  "pause ID": "hold stash suspend qhold",
  "resume ID": "start enqueue unpause continue qrls",
  update: "edit modify qalter",
  "update --priority": "switch priority renice -u -U",
  gc: "clean prune purge clear -C",
  "cancel --all": "reset",
  workers: "sinfo nodes bhosts",
  queues: "group groups partitions",
  "server start --cpus": "-S",
  "server stop": "shutdown -K",
  schedule: "cron crontab scrontab",
  ui: "dashboard web",
  "--version": "version -v",
};

/** The remedy for an unknown word, or null if nothing is near. */
export function suggestCommand(word: string, commands: string[]): string | null {
  const meanings = new Map(commands.map((name) => [name, name]));
  for (const [command, words] of Object.entries(OTHER_WORDS)) {
    for (const other of words.split(" ")) meanings.set(other, command);
  }
  const meant = meanings.get(word);
  if (meant !== undefined) return `use snug ${meant}`;
  if (word.startsWith("-")) return null;
  // task-spooler takes a command with nothing before it.
  if (isProgram(word)) return `to run it, use snug run -- ${shellQuote(word)}`;
  const words = [...meanings.keys()].filter((known) => !known.startsWith("-"));
  const near = nearest(word, words);
  return near === null ? null : `did you mean ${meanings.get(near)}?`;
}

function isProgram(word: string): boolean {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  return word.includes("/") || (word !== "" && folders.some((one) => existsSync(join(one, word))));
}
