import { loadConfig } from "../config/config.js";
import { slurmSettingsOf, type SlurmSettings } from "../config/slurm-settings.js";
import { currentFolder } from "../shell/encoding.js";
import { say } from "../shell/output/print.js";
import { currentProject, ignoredFileNotice } from "../shell/project.js";
import { collect, type Cluster } from "../slurm/collect.js";
import { checkCluster } from "../slurm/environment.js";
import { homeFolder } from "../system/home.js";

export async function currentSlurmSettings(): Promise<SlurmSettings> {
  const project = currentProject();
  if (project.ignoredFile !== null) say(ignoredFileNotice(project.ignoredFile));
  return slurmSettingsOf(await loadConfig(project, currentFolder(), process.env));
}

/** Observes the cluster, and says what Slurm would not tell. */
export async function observeSlurm(settings: SlurmSettings, fresh: boolean): Promise<Cluster> {
  const cluster = await collect({
    home: homeFolder(),
    env: process.env,
    targets: settings.targets,
    timeLimitMs: settings.query_timeout,
    cacheMs: fresh ? 0 : settings.cache_for,
  });
  for (const problem of cluster.problems) say(problem);
  checkCluster(process.env, cluster.snapshot.cluster);
  return cluster;
}
