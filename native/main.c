// snug-keeper serve [FOLDER...]   run attempts; if the worker hangs up, remove the empty FOLDERs
// snug-keeper job CLAIM ORDER     be the batch script of a Slurm job
// snug-keeper rewind OFFSET       cut the file on stdout back to OFFSET, and seek there
// snug-keeper fresh CPUS COMMAND  shed what was inherited and become COMMAND; CPUS is keep or widen
// snug-keeper check [job]         exit 0 if the keeper can work on this machine, and has `job`
#include "keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { KEEP_SPARE_MS = 100 };

static struct process self;
static int signal_fd;

// Whoever started the server may have had a lock or a pipe open, which no command should hold.
static void close_inherited_files(void) {
  DIR *folder = opendir("/proc/self/fd");
  if (!folder) return;
  for (struct dirent *entry; (entry = readdir(folder));) {
    int fd = atoi(entry->d_name);
    if (fd > STDERR_FILENO && fd != dirfd(folder)) close(fd);
  }
  closedir(folder);
}

static void prepare(void) {
  close_inherited_files();
  // Signals are blocked and never ignored, so a child gets the defaults by clearing its mask.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
  for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
  signal_fd = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC);
  if (signal_fd < 0) die("this system has no signalfd");
  if (prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0) die("this system has no subreapers");
  if (!read_process(getpid(), &self)) die("cannot read /proc");
  umask(077);
  launch_prepare();
}

// Any pending signal was meant for an earlier attempt.
static void discard_signals(void) {
  struct signalfd_siginfo signals[8];
  while (read(signal_fd, signals, sizeof signals) == sizeof signals) continue;
}

static int64_t own_cpu_since_last_us(void) {
  static int64_t last_us;
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  int64_t since_us = (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000 - last_us;
  last_us += since_us;
  return since_us;
}

static void note_failure(struct result *result, const char *step) {
  result->failed_step = step;
  result->failed_errno = errno;
}

// With a terminal, both streams go through it and are kept as stdout.
static bool open_outputs(const struct input *input, int out[2], int err[2]) {
  if (!input->terminal) return pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0;
  out[0] = fcntl(input->sink_fd, F_DUPFD_CLOEXEC, 0);
  out[1] = fcntl(input->command_fd, F_DUPFD_CLOEXEC, 0);
  err[0] = -1;
  err[1] = fcntl(input->command_fd, F_DUPFD_CLOEXEC, 0);
  return out[0] >= 0 && out[1] >= 0 && err[1] >= 0;
}

// These two return false if the keeper is not fit for another attempt.
static bool run_command(const struct request *request, int claim_fd, int cgroup_fd,
                        struct result *result) {
  struct watch watch = {
      .request = request, .claim_fd = claim_fd, .cgroup_fd = cgroup_fd, .signal_fd = signal_fd};
  int out[2], err[2];
  const char *failed_step = input_begin(request, &watch.input);
  if (failed_step) {
    note_failure(result, failed_step);
    input_finish(&watch.input);
    return true;
  }
  if (!open_outputs(&watch.input, out, err)) {
    note_failure(result, "spawn");
    return false;
  }
  struct launch launch = {request, claim_fd, cgroup_fd, watch.input.command_fd, out[1], err[1]};
  watch.child = launch_command(&launch, result);
  watch.outputs[0] = output_begin(request, claim_fd, "out", out[0]);
  watch.outputs[1] = output_begin(request, claim_fd, "err", err[0]);
  close_if_open(&watch.input.command_fd);
  bool tree_gone = watch.child < 0 || watch_command(&watch, result);
  output_finish(&watch.outputs[0]);
  output_finish(&watch.outputs[1]);
  input_finish(&watch.input);
  // The keeper held the pipes' write ends until now, to save two wake-ups when the command exits.
  close(out[1]);
  close(err[1]);
  result->stdout_bytes = watch.outputs[0].total_bytes;
  result->stderr_bytes = watch.outputs[1].total_bytes;
  result->output_lost = watch.outputs[0].lost || watch.outputs[1].lost;
  return tree_gone;
}

static bool refuse(int cause) {
  char line[64];
  snprintf(line, sizeof line, "{\"event\":\"unclaimed\",\"errno\":%d}\n", cause);
  streak_break();
  streak_reply(line);
  return true;
}

static bool run_attempt(const struct request *request) {
  struct result result = {
      .started_at_ms = unix_ms(),
      .exit_code = NONE,
      .signal = NONE,
      .max_rss_bytes = NONE,
      .oom_kills = NONE,
      .oom_limit_bytes = NONE,
  };
  streak_take(request);
  if (streak_is_broken()) return refuse(ECANCELED);
  discard_signals();
  if (worker_hung_up()) return false;
  int claim_fd = claim_create(request, &self, result.started_at_ms);
  if (claim_fd < 0) return refuse(errno);
  // The next worker, or one that recalls, may have looked for claims just before this one appeared.
  if (worker_hung_up() || streak_is_broken()) {
    unlink(request->claim_path);
    close(claim_fd);
    return !worker_hung_up() && refuse(ECANCELED);
  }
  int cgroup_fd = request->cgroup_path ? cgroup_acquire(request) : -1;
  if (request->cgroup_path && cgroup_fd < 0) note_failure(&result, "cgroup");
  bool fit = result.failed_step || run_command(request, claim_fd, cgroup_fd, &result);
  if (cgroup_fd >= 0) cgroup_read_kills(request, cgroup_fd, &result);
  result.ended_at_ms = unix_ms();
  watch_for_shutdown(&result);
  result.keeper_cpu_us = own_cpu_since_last_us();
  if (result.exit_code == NONE || result.stopped_by || result.failed_step) streak_break();
  claim_finish(claim_fd, &result);
  close(claim_fd);
  // The result went first, so the worker prepares the next attempt while the cgroup is released.
  if (cgroup_fd >= 0) cgroup_release(request, cgroup_fd, &result);
  if (request->weight_cgroup_path) cgroup_remove(request->weight_cgroup_path);
  return fit;
}

static int serve(char **folders) {
  static struct request request;
  prepare();
  streak_prepare(signal_fd);
  enum reading reading;
  do {
    bool may_idle = cgroup_has_spare() && !request.is_followed;
    if (may_idle && !request_comes_within(KEEP_SPARE_MS)) cgroup_remove_spare();
    reading = read_request(&request);
  } while (reading == READ_REQUEST && run_attempt(&request));
  cgroup_remove_spare();
  if (reading != READ_QUIT && worker_hung_up()) {
    for (; *folders; folders++) rmdir(*folders);
  }
  return 0;
}

void keep_once(const struct request *request) {
  prepare();
  run_attempt(request);
}

static int rewind_stdout(const char *offset_text) {
  char *end;
  off_t offset = strtoll(offset_text, &end, 10);
  if (end == offset_text || *end) die("bad offset");
  return ftruncate(STDOUT_FILENO, offset) != 0 || lseek(STDOUT_FILENO, offset, SEEK_SET) < 0;
}

static _Noreturn void start_fresh(const char *cpus, char **command) {
  close_inherited_files();
  surroundings_shed(strcmp(cpus, "keep") == 0);
  execvp(command[0], command);
  die(strerror(errno));
}

int main(int count, char **args) {
  if (count >= 2 && strcmp(args[1], "serve") == 0) return serve(args + 2);
  if (count == 3 && strcmp(args[1], "rewind") == 0) return rewind_stdout(args[2]);
  if (count >= 4 && strcmp(args[1], "fresh") == 0) start_fresh(args[2], args + 3);
  bool is_job = count == 4 && strcmp(args[1], "job") == 0;
  bool is_check = (count == 2 || count == 3) && strcmp(args[1], "check") == 0;
  if (!is_job && !is_check) die("only snug itself should run this program");
  prepare();
  return is_job ? run_job(args[2], args[3], signal_fd) : 0;
}
