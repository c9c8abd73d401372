// Follows a running command: its output, its deadline, the worker's orders, and its tree's end.
#include "keeper.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READER_POLL_MS = 5, LINGER_MS = 100, KILL_AGAIN_MS = 50, GIVE_UP_MS = 60000 };
// src/runner/node-keeper/kept-attempt.ts has the same rule.
enum { SHUTDOWN_WAIT_MS = 500, RUNTIME_PER_WAIT = 10, SHELL_SIGNAL_BASE = 128 };

struct state {
  bool main_ended, tree_gone;
  int64_t deadline_ms, kill_at_ms, give_up_at_ms, slow_at_ms;
  bool suspended;
  struct hold hold;
  // The last order to pause, and when its lease lapses.
  struct pause_order pause;
  int64_t lapse_at_ms;
  // Suspended and paused time is counted up to here.
  int64_t counted_at_ms;
};

static int64_t earlier(int64_t first_ms, int64_t second_ms) {
  return first_ms < second_ms ? first_ms : second_ms;
}

static int64_t microseconds(struct timeval time) {
  return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

// Once the main process is reaped, its number may come to name another group.
static pid_t group_of(const struct watch *watch, const struct state *state) {
  return state->main_ended ? NONE : watch->child;
}

static bool is_ending(const struct state *state) {
  return state->kill_at_ms != NEVER;
}

static bool refuses_pause(const struct state *state) {
  return is_ending(state) || state->hold.is_refused;
}

// Call this before a suspension or a pause begins or ends. Where they overlap, it is suspended.
static void count_time(struct state *state, struct result *result) {
  int64_t passed_ms = steady_ms() - state->counted_at_ms;
  state->counted_at_ms += passed_ms;
  if (state->suspended) result->suspended_ms += passed_ms;
  else if (state->hold.is_held) result->paused_ms += passed_ms;
  else return;
  if (state->deadline_ms != NEVER) state->deadline_ms += passed_ms;
}

static void record_hold(const struct watch *watch, const struct state *state,
                        const struct result *result) {
  if (state->pause.number == 0) return;
  bool held = state->hold.is_held;
  const char *word = held ? "held" : refuses_pause(state) ? "refused" : "free";
  claim_record_hold(watch->claim_fd, state->pause.number, word, result->paused_ms,
                    held && !state->suspended);
}

static void end_pause(const struct watch *watch, struct state *state, struct result *result) {
  if (!state->hold.is_held) return;
  count_time(state, result);
  hold_end(&state->hold);
  record_hold(watch, state, result);
}

static void take_pause_order(const struct watch *watch, struct state *state,
                             struct result *result) {
  if (!claim_read_pause_order(watch->claim_fd, &state->pause)) return;
  count_time(state, result);
  state->lapse_at_ms = steady_ms() + state->pause.lease_ms;
  if (!refuses_pause(state)) {
    if (state->pause.lease_ms <= 0) hold_end(&state->hold);
    else if (!state->hold.is_held) hold_begin(&state->hold, &state->pause);
  }
  // The worker acts on the first answer that it reads, so a refusal must be known before that.
  if (steady_ms() >= state->hold.sweep_at_ms) hold_sweep(&state->hold);
  if (state->hold.is_refused) hold_end(&state->hold);
  record_hold(watch, state, result);
}

static void reap(const struct watch *watch, struct state *state, struct result *result) {
  int status;
  struct rusage usage;
  pid_t pid;
  while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
    result->cpu_us += microseconds(usage.ru_utime) + microseconds(usage.ru_stime);
    result->page_faults += usage.ru_minflt + usage.ru_majflt;
    int64_t rss_bytes = (int64_t)usage.ru_maxrss * 1024;
    if (rss_bytes > result->max_rss_bytes) result->max_rss_bytes = rss_bytes;
    if (pid != watch->child || state->main_ended) continue;

    state->main_ended = true;
    state->deadline_ms = NEVER;
    if (WIFEXITED(status)) result->exit_code = WEXITSTATUS(status);
    else result->signal = WTERMSIG(status);
    // The main process has ended. During a stop, the rest of the tree keeps its grace period, since
    // a shell dies sooner than its children. Otherwise the rest gets a moment to end by itself.
    if (result->stopped_by) continue;
    state->kill_at_ms = steady_ms() + LINGER_MS;
    end_pause(watch, state, result);
  }
  state->tree_gone = pid < 0;
}

static void stop(const struct watch *watch, struct state *state, struct result *result,
                 const char *cause, int64_t grace_ms) {
  state->kill_at_ms = earlier(state->kill_at_ms, steady_ms() + grace_ms);
  state->deadline_ms = NEVER;
  if (result->stopped_by || state->main_ended) return;
  result->stopped_by = cause;
  // What is to be killed at once stays paused, or it would grow meanwhile.
  if (grace_ms == 0) return;
  end_pause(watch, state, result);
  signal_tree(watch->child, SIGTERM);
  // A suspended process acts on SIGTERM only once it is continued.
  signal_tree(watch->child, SIGCONT);
}

static bool has_failed(const struct result *result) {
  return !result->stopped_by && !result->failed_step && result->exit_code != 0;
}

// Slurm suspends a job with SIGTSTP to all its processes, and only later stops them.
static void set_suspended(const struct watch *watch, struct state *state, struct result *result,
                          bool suspended) {
  count_time(state, result);
  state->suspended = suspended;
  // The worker was suspended too, and Slurm's SIGCONT wakes even the processes that are paused.
  state->lapse_at_ms = steady_ms() + state->pause.lease_ms;
  hold_sweep_soon(&state->hold);
  record_hold(watch, state, result);
}

// When the lease lapses if it is paused, and otherwise its deadline.
static int64_t due_ms(const struct state *state) {
  if (state->suspended || is_ending(state)) return NEVER;
  return state->hold.is_held ? state->lapse_at_ms : state->deadline_ms;
}

static void take_signals(const struct watch *watch, struct state *state, struct result *result) {
  struct signalfd_siginfo signals[8];
  ssize_t bytes = read(watch->signal_fd, signals, sizeof signals);
  // A command that has already ended by itself keeps its own status.
  reap(watch, state, result);
  for (ssize_t index = 0; index < bytes / (ssize_t)sizeof *signals; index++) {
    if (signals[index].ssi_signo == SIGTERM) {
      // But a shutdown signals the command too, which may be why it has just failed.
      if (state->main_ended && has_failed(result)) result->stopped_by = "signal";
      stop(watch, state, result, "signal", watch->request->grace_ms);
    } else if (signals[index].ssi_signo == SIGUSR2) {
      int64_t grace_ms = claim_read_order(watch->claim_fd);
      if (grace_ms != NONE) stop(watch, state, result, "order", grace_ms);
      take_pause_order(watch, state, result);
    } else if (signals[index].ssi_signo == SIGTSTP || signals[index].ssi_signo == SIGCONT) {
      set_suspended(watch, state, result, signals[index].ssi_signo == SIGTSTP);
    }
  }
}

static void wait_for_event(struct watch *watch, struct state *state, struct result *result) {
  int64_t now_ms = steady_ms();
  int64_t wake_at_ms = earlier(earlier(due_ms(state), state->kill_at_ms), state->hold.sweep_at_ms);
  wake_at_ms = earlier(wake_at_ms, state->slow_at_ms);
  struct pollfd sources[4] = {[2] = {.fd = watch->signal_fd, .events = POLLIN},
                              [3] = input_source(&watch->input)};
  for (int index = 0; index < 2; index++) {
    bool held = output_must_wait(&watch->outputs[index]);
    sources[index].fd = held ? -1 : watch->outputs[index].pipe_fd;
    sources[index].events = POLLIN;
    if (held) wake_at_ms = earlier(wake_at_ms, now_ms + READER_POLL_MS);
  }
  int wait_ms = wake_at_ms <= now_ms ? 0 : (int)earlier(wake_at_ms - now_ms, INT_MAX);
  if (poll(sources, 4, wake_at_ms == NEVER ? -1 : wait_ms) <= 0) return;
  for (int index = 0; index < 2; index++) {
    if (sources[index].revents) output_pump(&watch->outputs[index]);
  }
  if (sources[2].revents) take_signals(watch, state, result);
  if (sources[3].revents && !input_pump(&watch->input)) {
    stop(watch, state, result, "input", watch->request->grace_ms);
  }
}

bool watch_command(struct watch *watch, struct result *result) {
  const struct request *request = watch->request;
  struct state state = {
      .deadline_ms = request->timeout_ms == NONE ? NEVER : steady_ms() + request->timeout_ms,
      .kill_at_ms = NEVER,
      .give_up_at_ms = NEVER,
      .slow_at_ms = request->slow_ms == NONE ? NEVER : steady_ms() + request->slow_ms,
      .hold = {.freezer_fd = request->cgroup_version == 2 ? watch->cgroup_fd : -1,
               .sweep_at_ms = NEVER},
  };
  for (;;) {
    wait_for_event(watch, &state, result);
    if (state.tree_gone) break;
    if (steady_ms() >= state.slow_at_ms) {
      state.slow_at_ms = NEVER;
      streak_report_slow();
    }
    if (steady_ms() >= due_ms(&state)) {
      if (state.hold.is_held) end_pause(watch, &state, result);
      else stop(watch, &state, result, "deadline", request->grace_ms);
    }
    if (steady_ms() >= state.hold.sweep_at_ms) hold_sweep(&state.hold);
    if (state.hold.is_refused) end_pause(watch, &state, result);
    if (steady_ms() < state.kill_at_ms) continue;
    // Another user's process, or one stuck in the kernel, must not keep the result back for ever.
    if (state.main_ended && steady_ms() >= state.give_up_at_ms) break;
    result->left_running = !result->stopped_by;
    signal_tree(group_of(watch, &state), SIGKILL);
    state.kill_at_ms = steady_ms() + KILL_AGAIN_MS;
    state.give_up_at_ms = earlier(state.give_up_at_ms, steady_ms() + GIVE_UP_MS);
  }
  end_pause(watch, &state, result);
  return state.tree_gone;
}

void watch_for_shutdown(struct result *result) {
  if (!has_failed(result) || result->oom_kills > 0) return;
  int64_t number = result->signal != NONE ? result->signal : result->exit_code - SHELL_SIGNAL_BASE;
  int64_t wait_ms = SHUTDOWN_WAIT_MS;
  // A command's SIGTERM handler may exit with any status, so wait too, but less for a short run.
  if (number != SIGTERM && number != SIGHUP && number != SIGKILL) {
    wait_ms = earlier(wait_ms, (result->ended_at_ms - result->started_at_ms) / RUNTIME_PER_WAIT);
  }
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  struct timespec wait = {.tv_nsec = wait_ms > 0 ? wait_ms * 1000000 : 0};
  int taken;
  // Being stopped and continued interrupts the wait.
  while ((taken = sigtimedwait(&term, NULL, &wait)) < 0 && errno == EINTR) continue;
  if (taken == SIGTERM) result->stopped_by = "signal";
}
