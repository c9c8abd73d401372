// Finds the command's processes. The keeper is a subreaper, so they are exactly its descendants.
#include "keeper.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void table_add(struct table *table, const struct process *process) {
  if (table->count == table->capacity) {
    table->capacity = table->capacity * 2 + 64;
    table->processes = resize(table->processes, table->capacity * sizeof *process);
  }
  table->processes[table->count++] = *process;
}

bool table_has(const struct table *table, const struct process *process) {
  for (size_t index = 0; index < table->count; index++) {
    const struct process *other = &table->processes[index];
    if (other->pid == process->pid && other->start_ticks == process->start_ticks) return true;
  }
  return false;
}

static void add_if_running(struct table *table, pid_t pid) {
  struct process process;
  if (pid > 0 && read_process(pid, &process)) table_add(table, &process);
}

// Moves the children of `parent` up to follow the first `found` entries. Returns the new `found`.
static size_t gather_children(struct table *table, size_t found, pid_t parent) {
  for (size_t index = found; index < table->count; index++) {
    struct process process = table->processes[index];
    if (process.parent != parent) continue;
    table->processes[index] = table->processes[found];
    table->processes[found++] = process;
  }
  return found;
}

static struct table descendants_in(struct table table) {
  size_t found = gather_children(&table, 0, getpid());
  for (size_t index = 0; index < found; index++) {
    found = gather_children(&table, found, table.processes[index].pid);
  }
  table.count = found;
  return table;
}

struct table read_tree(void) {
  struct table table = {NULL, 0, 0};
  DIR *proc = opendir("/proc");
  if (!proc) return table;
  for (struct dirent *entry; (entry = readdir(proc));) add_if_running(&table, atoi(entry->d_name));
  closedir(proc);
  return descendants_in(table);
}

struct table read_tree_among(const pid_t *pids, size_t count) {
  struct table table = {NULL, 0, 0};
  for (size_t index = 0; index < count; index++) add_if_running(&table, pids[index]);
  return descendants_in(table);
}

void signal_tree(pid_t group, int signal) {
  // One signal to the group also reaches a process that is being forked during the search.
  if (group != NONE) kill(-group, signal);
  struct table tree = read_tree();
  for (size_t index = 0; index < tree.count; index++) {
    if (tree.processes[index].group != group) kill(tree.processes[index].pid, signal);
  }
  free(tree.processes);
}
