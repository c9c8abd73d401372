// Follows one attempt inside its Slurm job. To Slurm this process is the batch script, so it passes
// on what Slurm sends that. `scancel --batch` signals this process alone, and `--full` its whole
// process group, which neither the keeper nor the command is in.
#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RESULT_BYTES = 4096 };

static struct request request;
static struct survey survey;
static struct stop stop = {.grace_ms = NONE};
static const char *job_claim_path;
static int signal_fd, witness_fd;
static pid_t keeper;

// These wait until the keeper has its claim, and the command has begun.
static bool has_new_order;
static sigset_t for_command, for_children;
static int64_t term_due_at_ms = NEVER, beat_due_at_ms;
// What the command used when it passed its limit, or NONE.
static int64_t warned_at_bytes = NONE;

static _Noreturn void fail(const char *action, const char *path) {
  fprintf(stderr, "snug: cannot %s %s: %s\n", action, path, strerror(errno));
  exit(1);
}

// A second process in the group shows which signals went to more than the batch script.
static pid_t start_witness(void) {
  int ends[2];
  pid_t parent = getpid(), pid = pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 ? fork() : -1;
  if (pid < 0) fail("start", "a process");
  witness_fd = ends[0];
  if (pid > 0) return close(ends[1]), pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  sigset_t all;
  sigfillset(&all);
  while (getppid() == parent) {
    int number = sigwaitinfo(&all, NULL);
    if (number > 0) write_all(ends[1], &(unsigned char){number}, 1);
  }
  _exit(0);
}

// Returns the pipe on which the keeper answers.
static int start_keeper(void) {
  int ends[2];
  pid_t parent = getpid();
  keeper = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
  if (keeper < 0) fail("start", "a process");
  if (keeper > 0) return close(ends[1]), ends[0];
  // Slurm ends the job with this process's parent, and without cgroups would leave the command running.
  if (prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0) != 0 || getppid() != parent) _exit(1);
  if (setsid() < 0 || dup2(ends[1], STDOUT_FILENO) < 0) _exit(1);
  keep_once(&request);
  _exit(0);
}

// A later order can hasten a stop, but the first one's reason stands.
static void order_stop(int64_t grace_ms) {
  if (stop.grace_ms != NONE && stop.grace_ms <= grace_ms) return;
  stop.grace_ms = grace_ms;
  has_new_order = true;
}

// The server has Slurm send a signal once the file is written.
static bool is_told_to_stop(void) {
  char text[64];
  int64_t grace_ms = NONE;
  if (read_text(AT_FDCWD, job.stop_path, text, sizeof text)) grace_ms = number_after(text, ":");
  if (grace_ms != NONE) order_stop(grace_ms);
  return stop.grace_ms != NONE;
}

static void take_signals(void) {
  for (struct signalfd_siginfo taken; read(signal_fd, &taken, sizeof taken) == sizeof taken;) {
    int number = (int)taken.ssi_signo;
    if (sigismember(&job.passed_signals, number) != 1) continue;
    stop.saw_term |= number == SIGTERM;
    // A SIGTERM is held for a moment, to see whether it is the end of the whole job.
    if (number == SIGTERM) term_due_at_ms = steady_ms() + (int64_t)job.term_wait_ms;
    else if (!is_told_to_stop()) sigaddset(&for_command, number);
  }
  for (unsigned char number; read(witness_fd, &number, 1) == 1;) {
    stop.saw_term |= number == SIGTERM;
    if (number == SIGTERM) order_stop(request.grace_ms);
    else if (sigismember(&job.passed_signals, number) == 1) sigaddset(&for_children, number);
  }
  if (steady_ms() < term_due_at_ms) return;
  term_due_at_ms = NEVER;
  if (!is_told_to_stop()) sigaddset(&for_command, SIGTERM);
}

static void signal_children(pid_t command, int number) {
  struct table tree = {NULL, 0, 0};
  census_take();
  census_add_tree(&tree, command);
  for (size_t index = 0; index < tree.count; index++) kill(tree.processes[index].pid, number);
  free(tree.processes);
}

static void pass_signals(pid_t command) {
  struct process process;
  // A command that is being stopped gets no further signal.
  bool is_open =
      stop.grace_ms == NONE && read_process(command, &process) && process.parent == keeper;
  for (int number = 1; is_open && number < NSIG; number++) {
    if (sigismember(&for_children, number) == 1) signal_children(command, number);
    if (sigismember(&for_command, number) == 1) kill(command, number);
  }
  sigemptyset(&for_command);
  sigemptyset(&for_children);
}

static void deliver(void) {
  if (!has_new_order && sigisemptyset(&for_command) && sigisemptyset(&for_children)) return;
  int claim_fd = open(request.claim_path, O_RDWR | O_CLOEXEC);
  // A claim that has gone, as with its home, takes no order. SIGTERM still stops the attempt.
  bool is_gone = claim_fd < 0 && survey.largest.pid != 0;
  pid_t command = claim_read_child(claim_fd);
  if (has_new_order && (command != NONE || is_gone)) {
    kill(keeper, claim_write_order(claim_fd, stop.grace_ms) ? SIGUSR2 : SIGTERM);
    has_new_order = false;
  }
  if (command != NONE) pass_signals(command);
  close_if_open(&claim_fd);
}

// The claim is touched as a sign of life that does not depend on Slurm.
static void beat(void) {
  if (steady_ms() < beat_due_at_ms) return;
  beat_due_at_ms = steady_ms() + (int64_t)job.heartbeat_ms;
  is_told_to_stop();
  // The server has given this attempt up, and may have started another.
  if (utimensat(AT_FDCWD, job_claim_path, NULL, 0) != 0 && errno == ENOENT) order_stop(0);
}

static void check_limit(void) {
  int64_t bytes = survey.tree.memory_bytes;
  if (warned_at_bytes == NONE && job.limit_bytes > 0 && bytes > job.limit_bytes) {
    warned_at_bytes = bytes;
    stop.is_for_memory = stop.grace_ms == NONE;
    order_stop(request.grace_ms);
  }
  // A command that goes on growing after SIGTERM is not cleaning up.
  if (warned_at_bytes != NONE && bytes - warned_at_bytes > job.hasten_bytes) order_stop(0);
}

// Leaves the keeper's answer in `result`, which stays empty if the keeper died.
static void follow_keeper(char result[RESULT_BYTES]) {
  struct pollfd sources[] = {
      {start_keeper(), POLLIN, 0}, {signal_fd, POLLIN, 0}, {witness_fd, POLLIN, 0}};
  for (;;) {
    int64_t wait_ms = MIN(survey.due_at_ms, term_due_at_ms) - steady_ms();
    poll(sources, 3, (int)MAX(0, wait_ms));
    take_signals();
    if (sources[0].revents) break;
    if (sources[2].revents & POLLHUP) sources[2].fd = -1;
    if (steady_ms() >= survey.due_at_ms) survey_look(&survey, keeper);
    check_limit();
    beat();
    deliver();
  }
  ssize_t bytes = read(sources[0].fd, result, RESULT_BYTES - 1);
  result[MAX(0, bytes)] = '\0';
  close(sources[0].fd);
  // A keeper that could not record its result would wait for space, and the figures will hold it.
  kill(keeper, SIGKILL);
  waitpid(keeper, NULL, 0);
}

static bool make_folder(char result[RESULT_BYTES]) {
  char inside[PATH_MAX];
  snprintf(inside, sizeof inside, "%s/", job.folder ? job.folder : "");
  if (make_folders_above(inside)) return true;
  snprintf(result, RESULT_BYTES, "{\"event\":\"unclaimed\",\"errno\":%d}", errno);
  return false;
}

static bool lacked_space(const char *result) {
  int64_t cause = number_after(result, "\"unclaimed\",\"errno\":");
  return cause == ENOSPC || cause == EDQUOT;
}

static void run_attempt(char result[RESULT_BYTES]) {
  while (!is_told_to_stop()) {
    if (make_folder(result)) follow_keeper(result);
    if (!lacked_space(result)) return;
    *result = '\0';
    sleep_ms((int)job.full_disk_ms);
    take_signals();
    beat();
  }
}

// It is the command's own only if the command ended by itself.
static int exit_status(const char *result) {
  int64_t code = number_after(result, "\"exitCode\":");
  bool is_own = strstr(result, "\"stoppedBy\":null") && strstr(result, "\"failedStep\":null");
  bool had_kill = survey.cgroup.version != 0 && job_cgroup_kills(&survey.cgroup) > 0;
  return is_own && code != NONE && !had_kill ? (int)code : 1;
}

int run_job(const char *claim_path, const char *order_path, int signals) {
  static char result[RESULT_BYTES];
  const char *id = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_ID") : "";
  job_claim_path = claim_path;
  signal_fd = signals;
  pid_t witness = start_witness();
  // A duplicate has nothing to do, and nor has a job whose attempt is over.
  if (!write_job_claim(claim_path, id)) {
    if (errno == EEXIST) return 0;
    fail("write", claim_path);
  }
  if (!job_read_order(order_path, &request)) return 0;

  note_output_files();
  survey_begin(&survey, id);
  run_attempt(result);
  take_signals();
  // The tree of a keeper that died has passed to this process.
  if (!*result) signal_tree(NONE, SIGKILL);
  survey_end(&survey, result);
  kill(witness, SIGKILL);
  waitpid(witness, NULL, 0);
  if (!write_figures(&survey, &stop, result)) fail("write", job.figures_path);
  return exit_status(result);
}
