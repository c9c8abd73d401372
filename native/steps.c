// Finds the tasks that `srun` has started on this node, which are not in the command's tree. They
// descend from a supervisor whose title is like that of this process's parent,
// `slurmstepd: [57.batch]`. None are found where that is hidden.
#include "job.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TITLE_BYTES = 128 };

struct task {
  pid_t pid;
  int64_t resident_bytes;
  bool is_growing;
};

// As at the last look.
static struct task *tasks;
static size_t task_count;
static struct table sruns;

static void read_title(pid_t pid, char title[TITLE_BYTES]) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/cmdline", (int)pid);
  if (!read_text(AT_FDCWD, path, title, TITLE_BYTES)) title[0] = '\0';
}

// Several nodes, even of different clusters, may share a host. These tell their steps apart.
static bool is_of_another_node(const char *name, const char *value) {
  if (strcmp(name, "SLURM_CONF") != 0 && strcmp(name, "SLURMD_NODENAME") != 0) return false;
  return getenv(name) && strcmp(getenv(name), value) != 0;
}

// A task's part of the job's memory on this node, which under `--mem-per-cpu` is its part of the
// CPUs. It is 0 for a task of another node.
static double read_share(pid_t pid) {
  const char *unit = getenv("SLURM_MEM_PER_CPU")   ? "SLURM_CPUS_ON_NODE"
                     : getenv("SLURM_MEM_PER_GPU") ? "SLURM_GPUS_ON_NODE"
                                                   : "";
  double whole = getenv(unit) ? atof(getenv(unit)) : 0, share = 1;
  char path[32], *name = NULL;
  snprintf(path, sizeof path, "/proc/%d/environ", (int)pid);
  FILE *variables = fopen(path, "re");
  if (!variables) return share;
  for (size_t capacity = 0; share > 0 && getdelim(&name, &capacity, '\0', variables) > 0;) {
    char *value = strchr(name, '=');
    if (!value) continue;
    *value++ = '\0';
    if (is_of_another_node(name, value)) share = 0;
    else if (whole > 0 && !strcmp(name, unit) && atof(value) > 0) share = atof(value) / whole;
  }
  free(name);
  fclose(variables);
  return share;
}

static void add_step(struct steps *steps, struct table *members, pid_t supervisor) {
  struct table tree = {NULL, 0, 0};
  census_add_tree(&tree, supervisor);
  double share = NONE;
  int64_t bytes = 0;
  for (const struct process *task = tree.processes; task < tree.processes + tree.count; task++) {
    if (strcmp(task->name, "slurmstepd") == 0) continue;
    if (share == NONE) share = read_share(task->pid);
    if (share == 0) break;
    table_add(members, task);
    bytes += task->resident_bytes;
  }
  free(tree.processes);
  if (share <= 0 || share >= 1) return;
  steps->whole_bytes = MAX(steps->whole_bytes, (int64_t)(bytes / share));
}

static void add_steps(struct steps *steps, struct table *members) {
  char own[TITLE_BYTES], title[TITLE_BYTES];
  read_title(getppid(), own);
  const char *batch = strstr(own, ".batch");
  if (!batch || strstr(own, "slurmstepd: [") != own) return;
  size_t length = (size_t)(batch + 1 - own);
  for (pid_t pid = 0; (pid = census_next_slurm_daemon(pid));) {
    read_title(pid, title);
    if (!strncmp(title, own, length) && isdigit(title[length])) add_step(steps, members, pid);
  }
}

// Returns whether one of them is new.
static bool follow_sruns(const struct table *members) {
  struct table now = {NULL, 0, 0};
  bool has_new = false;
  for (size_t index = 0; index < members->count; index++) {
    const struct process *member = &members->processes[index];
    if (strcmp(member->name, "srun") != 0) continue;
    table_add(&now, member);
    has_new |= !table_has(&sruns, member);
  }
  free(sruns.processes);
  sruns = now;
  return has_new;
}

// The keeper gets the kernel's mark for the command's own processes as they end, and not for these.
// Returns whether one is growing.
static bool follow_tasks(struct steps *steps, const struct table *members, size_t first) {
  struct task *now = resize(NULL, (members->count - first + 1) * sizeof *now);
  size_t count = 0;
  bool has_growth = false;
  for (size_t index = first; index < members->count; index++) {
    const struct process *member = &members->processes[index];
    int64_t bytes = member->resident_bytes, grew_bytes = bytes;
    if (bytes == 0) continue;
    for (struct task *old = tasks; old < tasks + task_count; old++) {
      if (old->pid != member->pid) continue;
      grew_bytes -= old->resident_bytes;
      old->is_growing = false;
    }
    bool is_growing = grew_bytes > MAX(job.growing_bytes, job.growing_share * bytes);
    now[count++] = (struct task){member->pid, bytes, is_growing};
    has_growth |= is_growing;
  }
  // Those that are still marked have ended.
  for (size_t index = 0; index < task_count; index++) {
    steps->saw_end_while_growing |= tasks[index].is_growing;
  }
  free(tasks);
  tasks = now;
  task_count = count;
  return has_growth;
}

bool steps_follow(struct steps *steps, struct table *members) {
  size_t own_count = members->count;
  bool has_new = follow_sruns(members);
  steps->has_srun = sruns.count > 0;
  if (steps->has_srun) add_steps(steps, members);
  steps->saw_srun |= steps->has_srun;
  steps->saw_task |= members->count > own_count;
  return follow_tasks(steps, members, own_count) || has_new;
}
