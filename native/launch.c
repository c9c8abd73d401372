// Starts the command. The child may share the keeper's memory until it execs, so whatever it needs
// is allocated beforehand.
#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

// The kernel's clone3 interface, which older headers lack.
#ifndef SYS_clone3
#define SYS_clone3 435
#endif
#define FLAG_VFORK 0x4000ULL
#define FLAG_INTO_CGROUP 0x200000000ULL
struct clone3_arguments {
  uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
  uint64_t set_tid, set_tid_size, cgroup;
};

// Shared with the child, which says here why it could not exec.
static volatile struct failure {
  const char *step;
  int cause;
  bool surroundings_unmet;
} *failure;

static char **environment;
// The command's arguments after one free place, for a shell if the program is a bare script.
static char **shell_args;
static int oom_score_fd = -1;
static char own_oom_score[16];

void launch_prepare(void) {
  failure = mmap(NULL, sizeof *failure, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (failure == MAP_FAILED) die("out of memory");
  if (read_text(AT_FDCWD, "/proc/self/oom_score_adj", own_oom_score, sizeof own_oom_score)) {
    oom_score_fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  }
}

static bool is_replaced(const char *variable, const struct strings *replacements) {
  size_t name_bytes = strcspn(variable, "=") + 1;
  for (size_t index = 0; index < replacements->count; index++) {
    if (strncmp(variable, replacements->items[index], name_bytes) == 0) return true;
  }
  return false;
}

static void build_lists(const struct request *request) {
  const struct strings *shared = &request->shared_env, *own = &request->attempt_env;
  environment = resize(environment, (shared->count + own->count + 1) * sizeof *environment);
  size_t count = 0;
  for (size_t index = 0; index < shared->count; index++) {
    if (!is_replaced(shared->items[index], own)) environment[count++] = shared->items[index];
  }
  for (size_t index = 0; index < own->count; index++) environment[count++] = own->items[index];
  environment[count] = NULL;

  shell_args = resize(shell_args, (request->args.count + 2) * sizeof *shell_args);
  memcpy(shell_args + 1, request->args.items, (request->args.count + 1) * sizeof *shell_args);
}

static _Noreturn void fail(const char *step, int cause) {
  failure->step = step;
  failure->cause = cause;
  _exit(127);
}

// Execs `path`. Returns errno only if the search through PATH should go on.
static int try_program(char *path, char **args) {
  execve(path, args, environment);
  int cause = errno;
  if (cause == ENOEXEC) {
    shell_args[0] = "/bin/sh";
    shell_args[1] = path;
    execve(shell_args[0], shell_args, environment);
    fail("exec", ENOEXEC);
  }
  if (cause == ENOENT && access(path, F_OK) == 0) fail("interpreter", cause);
  if (cause != ENOENT && cause != ENOTDIR && cause != EACCES && cause != ENAMETOOLONG) {
    fail("exec", cause);
  }
  return cause;
}

static const char *search_path(void) {
  for (char **variable = environment; *variable; variable++) {
    if (strncmp(*variable, "PATH=", 5) == 0) return *variable + 5;
  }
  return DEFAULT_PATH;
}

static bool is_file(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && !S_ISDIR(file.st_mode);
}

static _Noreturn void exec_program(char **args) {
  if (strchr(args[0], '/')) fail("exec", try_program(args[0], args));
  int cause = ENOENT;
  for (const char *folder = search_path();; folder++) {
    int length = (int)strcspn(folder, ":");
    char path[PATH_MAX];
    // An empty entry means the working directory.
    int bytes = snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? folder : ".",
                         args[0]);
    if (bytes < PATH_MAX && try_program(path, args) == EACCES && is_file(path)) cause = EACCES;
    folder += length;
    if (*folder == '\0') fail("exec", cause);
  }
}

static void redirect(int target_fd, const char *path, int flags, const char *step) {
  // Opening a named pipe must not hold up the keeper, which is suspended until the exec.
  int fd = openat(AT_FDCWD, path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
  if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0 || dup2(fd, target_fd) < 0) fail(step, errno);
}

static void redirect_streams(const struct launch *launch) {
  const char *in = launch->request->stdin_path, *out = launch->request->stdout_path;
  const char *err = launch->request->stderr_path;
  // These come first, so that a path such as /dev/stdout cannot lead to the keeper's own streams.
  if (dup2(launch->stdout_fd, STDOUT_FILENO) < 0) fail("spawn", errno);
  if (dup2(launch->stderr_fd, STDERR_FILENO) < 0) fail("spawn", errno);
  if (in || launch->stdin_fd < 0) redirect(STDIN_FILENO, in ? in : "/dev/null", O_RDONLY, "stdin");
  else if (dup2(launch->stdin_fd, STDIN_FILENO) < 0) fail("spawn", errno);
  if (out) redirect(STDOUT_FILENO, out, O_WRONLY | O_CREAT | O_TRUNC, "stdout");
  if (err && out && strcmp(out, err) == 0) dup2(STDOUT_FILENO, STDERR_FILENO);
  else if (err) redirect(STDERR_FILENO, err, O_WRONLY | O_CREAT | O_TRUNC, "stderr");
}

static _Noreturn void become_command(const struct launch *launch, bool in_cgroup) {
  const struct request *request = launch->request;
  // In a group of its own, the command cannot reach the keeper with `kill 0`.
  if (request->terminal_size == NONE) setpgid(0, 0);
  else if (setsid() < 0 || ioctl(launch->stdin_fd, TIOCSCTTY, 0) != 0) fail("terminal", errno);
  claim_record_child(launch->claim_fd);
  if (chdir(request->cwd) != 0) fail("cwd", errno);
  umask((mode_t)request->umask);
  redirect_streams(launch);
  if (!in_cgroup && launch->cgroup_fd >= 0 && !cgroup_enter(request, launch->cgroup_fd)) {
    fail("cgroup", errno);
  }
  // The command's limits are set last, so that they cannot hinder the steps above.
  failure->surroundings_unmet = !surroundings_enter(&request->surroundings);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  exec_program(request->args.items);
}

// With clone3 or vfork, this returns only once the child has exec'd or failed.
__attribute__((noinline)) static pid_t start_child(const struct launch *launch) {
  if (launch->cgroup_fd >= 0 && launch->request->cgroup_version == 2) {
    struct clone3_arguments arguments = {
        .flags = FLAG_VFORK | FLAG_INTO_CGROUP,
        .exit_signal = SIGCHLD,
        .cgroup = (uint64_t)launch->cgroup_fd,
    };
    pid_t child = (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0) become_command(launch, true);
    if (child > 0) return child;
  }
  pid_t child = vfork();
  if (child == 0) become_command(launch, false);
  return child;
}

static bool set_oom_score(const char *score) {
  return oom_score_fd >= 0 && pwrite(oom_score_fd, score, strlen(score), 0) > 0;
}

pid_t launch_command(const struct launch *launch, struct result *result) {
  build_lists(launch->request);
  failure->step = NULL;
  failure->surroundings_unmet = false;
  // The child inherits the score, which is cheaper than opening its own file.
  const char *score = launch->request->oom_score_adj;
  bool raised = score && set_oom_score(score);
  pid_t child = start_child(launch);
  result->failed_step = child < 0 ? "spawn" : failure->step;
  result->failed_errno = child < 0 ? errno : failure->cause;
  result->surroundings_unmet = failure->surroundings_unmet;
  if (raised) set_oom_score(own_oom_score);
  return child;
}
