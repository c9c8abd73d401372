// Who descends from whom. A node may have thousands of processes, so only the new ones are read.
#include "job.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

// Pids are not reused within this time, so a pid seen in two lists this close is one process.
enum { TRUSTED_MS = 3000 };

struct entry {
  pid_t pid, parent;
  bool is_slurm_daemon;
};

// In the order of their pids.
static struct entry *entries;
static size_t entry_count;
static int64_t taken_at_ms;

static int by_pid(const void *first, const void *second) {
  return ((const struct entry *)first)->pid - ((const struct entry *)second)->pid;
}

static const struct entry *find(pid_t pid, const struct entry *among, size_t count) {
  if (count == 0) return NULL;
  return bsearch(&(struct entry){.pid = pid}, among, count, sizeof *among, by_pid);
}

// The kernel tells its newest pid cheaply.
static bool has_forked(void) {
  static long last_pid;
  char text[128];
  if (!read_text(AT_FDCWD, "/proc/loadavg", text, sizeof text)) return true;
  const char *word = strrchr(text, ' ');
  long pid = word ? atol(word) : 0, before = last_pid;
  last_pid = pid;
  return pid == 0 || pid != before;
}

static struct entry *list_pids(size_t *count) {
  struct entry *listed = NULL;
  size_t capacity = 0;
  DIR *proc = opendir("/proc");
  if (!proc) return NULL;
  for (struct dirent *name; (name = readdir(proc));) {
    pid_t pid = atoi(name->d_name);
    if (pid <= 0) continue;
    if (*count == capacity) listed = resize(listed, (capacity += capacity + 256) * sizeof *listed);
    // The kernel lists them in order.
    listed[(*count)++] = (struct entry){.pid = pid};
  }
  closedir(proc);
  return listed;
}

void census_take(void) {
  int64_t age_ms = steady_ms() - taken_at_ms;
  if (!has_forked() && age_ms < job.longest_rest_ms) return;
  size_t count = 0;
  struct entry *listed = list_pids(&count);
  for (struct entry *entry = listed; entry < listed + count; entry++) {
    const struct entry *old = age_ms < TRUSTED_MS ? find(entry->pid, entries, entry_count) : NULL;
    struct process process;
    if (old && (old->parent == 0 || find(old->parent, listed, count))) {
      *entry = *old;
    } else if (read_process(entry->pid, &process)) {
      entry->parent = process.parent;
      // A step's supervisor may still have the name of the slurmd that forked it.
      entry->is_slurm_daemon =
          !strcmp(process.name, "slurmd") || !strcmp(process.name, "slurmstepd");
    }
  }
  free(entries);
  entries = listed;
  entry_count = count;
  taken_at_ms += age_ms;
}

void census_add_tree(struct table *table, pid_t root) {
  // A parent that has ended since the census still leads to its children.
  pid_t *found = resize(NULL, (entry_count + 1) * sizeof *found);
  size_t count = 0;
  found[count++] = root;
  for (size_t next = 0; next < count; next++) {
    for (size_t index = 0; index < entry_count && count <= entry_count; index++) {
      if (entries[index].parent != found[next]) continue;
      struct process process;
      found[count++] = entries[index].pid;
      if (read_process(entries[index].pid, &process)) table_add(table, &process);
    }
  }
  free(found);
}

pid_t census_next_slurm_daemon(pid_t pid) {
  for (size_t index = 0; index < entry_count; index++) {
    if (entries[index].is_slurm_daemon && entries[index].pid > pid) return entries[index].pid;
  }
  return 0;
}
