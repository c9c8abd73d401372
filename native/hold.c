// Holds the command's tree still for a pause, and lets it go on.
// src/runner/node-keeper/hold.ts has the same rules.
#include "keeper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_SWEEP_MS = 4, SWEEP_FACTOR = 4, LONGEST_SWEEP_MS = 1024 };
enum { STOP_WAIT_MS = 100, STOP_POLL_NS = 20000 };

static bool is_same(const struct process *first, const struct process *second) {
  return first->pid == second->pid && first->start_ticks == second->start_ticks;
}

// These relay a terminal. Even a late SIGCHLD about a stopped child makes them hang.
static bool has_relay(const struct table *tree) {
  for (size_t index = 0; index < tree->count; index++) {
    const char *name = tree->processes[index].name;
    if (!strcmp(name, "script") || !strcmp(name, "su") || !strcmp(name, "runuser")) return true;
  }
  return false;
}

// A shell with job control would see its child stop, unless it has itself stopped by then.
static void wait_until_still(pid_t pid, int64_t give_up_at_ms) {
  struct process process;
  while (read_process(pid, &process) && process.state == 'R' && steady_ms() < give_up_at_ms) {
    nanosleep(&(struct timespec){.tv_nsec = STOP_POLL_NS}, NULL);
  }
}

// A process that is stopped already is not noted, so it stays stopped after the pause.
static void stop_all(struct hold *hold, struct table tree) {
  int64_t give_up_at_ms = steady_ms() + STOP_WAIT_MS;
  pid_t still = getpid();
  hold->is_refused |= has_relay(&tree);
  for (size_t index = 0; index < tree.count && !hold->is_refused; index++) {
    const struct process *process = &tree.processes[index];
    if (process->state == 'T' || process->state == 't') continue;
    if (process->parent != still) wait_until_still(still = process->parent, give_up_at_ms);
    if (kill(process->pid, SIGSTOP) == 0 && !table_has(&hold->stopped, process)) {
      table_add(&hold->stopped, process);
    }
  }
  free(tree.processes);
}

void hold_sweep_soon(struct hold *hold) {
  if (!hold->is_held || hold->is_frozen) return;
  hold->sweep_every_ms = FIRST_SWEEP_MS;
  hold->sweep_at_ms = steady_ms();
}

void hold_begin(struct hold *hold, const struct pause_order *order) {
  hold->is_held = true;
  hold->is_frozen = hold->freezer_fd >= 0 && write_text(hold->freezer_fd, "cgroup.freeze", "1");
  if (!hold->is_frozen) stop_all(hold, read_tree_among(order->pids, order->pid_count));
  hold_sweep_soon(hold);
}

void hold_sweep(struct hold *hold) {
  stop_all(hold, read_tree());
  hold->sweep_at_ms = steady_ms() + hold->sweep_every_ms;
  if (hold->sweep_every_ms < LONGEST_SWEEP_MS) hold->sweep_every_ms *= SWEEP_FACTOR;
}

void hold_end(struct hold *hold) {
  if (hold->is_frozen) write_text(hold->freezer_fd, "cgroup.freeze", "0");
  // Children go on first, so that no parent finds one stopped.
  while (hold->stopped.count > 0) {
    struct process now, *then = &hold->stopped.processes[--hold->stopped.count];
    if (read_process(then->pid, &now) && is_same(&now, then)) kill(now.pid, SIGCONT);
  }
  free(hold->stopped.processes);
  *hold = (struct hold){
      .freezer_fd = hold->freezer_fd, .is_refused = hold->is_refused, .sweep_at_ms = NEVER};
}
