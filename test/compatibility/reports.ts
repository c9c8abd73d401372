/** What a release says about its home, as far as every later one must say the same. */

const LISTINGS = ["ls", "jobs", "workers", "queues", "token ls", "schedule ls"];
const JOBS = ["adaptive", "percentile", "ALIGN", "raised", "unpack"];

/** Sentences that are composed anew, and facts of the present moment or machine. */
const PASSING_KEYS = new Set([
  ..."text source notes scratch_text oldest_wait_ms workers worker_names".split(" "),
  ..."serving_workers serving_worker_names unavailable_workers like_latest".split(" "),
]);

/** Keyed by the command. `snug` runs one, and returns its stdout. */
export async function lastingReports(snug: (args: string[]) => Promise<string>) {
  const json = async (command: string) =>
    JSON.parse(await snug([...command.split(" "), "--json"]), (key, value) =>
      PASSING_KEYS.has(key) ? undefined : value,
    );
  const reports = {};
  for (const command of LISTINGS) reports[command] = await json(command);
  const showFirst = `show ${reports["ls"][0].id} --env`;
  reports[showFirst] = await json(showFirst);
  for (const job of JOBS) {
    const { learned } = await json(`config show ${job}`);
    reports[`config show ${job}`] = { learned };
  }

  // The server's own worker, and the attempt that it adopts, take the name of the present host.
  reports["workers"] = reports["workers"].filter((worker) => !worker.embedded);
  delete reports["ls"].find((run) => run.job === "overnight").attempts[0].worker;
  return withoutSizes(reports);
}

/** A later release may draw a better size from the same history. Some recordings hold a few of these. */
export function withoutSizes(recorded) {
  const reports = structuredClone(recorded);
  for (const { learned } of [...reports["jobs"], ...Object.values(reports)]) {
    delete learned?.memory_mb;
    delete learned?.unclamped_memory_mb;
    delete learned?.cpus;
    delete learned?.need_memory_mib;
    delete learned?.shape_memory_mib;
  }
  return reports;
}
