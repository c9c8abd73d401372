// Writes what it has inherited to the file `probe REPORT`, as `what=value` entries that each end in
// a zero byte. Then it prints every byte value on both streams, and exits 0.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char text[1 << 20];
static size_t length;

#define ADD(...) (length += (size_t)snprintf(text + length, sizeof text - length, __VA_ARGS__))
#define END() (length++)

static void add_descriptors(void) {
  const char *names[] = {"stdin", "stdout", "stderr"};
  struct stat status;
  for (int fd = 0; fd < 3; fd++) {
    ADD("%s=", names[fd]);
    if (fstat(fd, &status) == 0) ADD("%o %o", status.st_mode & S_IFMT, fcntl(fd, F_GETFL) & O_NONBLOCK);
    END();
  }
  ADD("other descriptors=");
  for (int fd = 3; fd < 1024; fd++) {
    if (fstat(fd, &status) == 0) ADD("%d ", fd);
  }
  END();
}

static void add_signals(void) {
  sigset_t blocked;
  struct sigaction action;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  ADD("blocked signals=");
  for (int number = 1; number < NSIG; number++) {
    if (sigismember(&blocked, number) == 1) ADD("%d ", number);
  }
  END();
  ADD("ignored signals=");
  for (int number = 1; number < NSIG; number++) {
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) ADD("%d ", number);
  }
  END();
}

static void add_limits(void) {
  struct rlimit limit;
  ADD("soft limits=");
  for (int resource = 0; getrlimit(resource, &limit) == 0; resource++) {
    if (resource != RLIMIT_RSS) ADD("%lld ", (long long)limit.rlim_cur);
  }
  END();
  getrlimit(RLIMIT_RSS, &limit);
  ADD("the rss limit=%lld", (long long)limit.rlim_cur);
  END();
  ADD("hard limits=");
  for (int resource = 0; getrlimit(resource, &limit) == 0; resource++) {
    ADD("%lld ", (long long)limit.rlim_max);
  }
  END();
}

static void add_scheduling(void) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  ADD("CPU affinity=");
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &cpus)) ADD("%d ", cpu);
  }
  END();
  ADD("niceness=%d", getpriority(PRIO_PROCESS, 0)), END();
  ADD("scheduling class=%d", sched_getscheduler(0)), END();
  ADD("I/O class=%ld", syscall(SYS_ioprio_get, 1, 0) >> 13), END();
  ADD("no_new_privs=%d", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)), END();
  ADD("personality=%x", personality(0xffffffff)), END();
  ADD("session=%d", getsid(0)), END();
  int score = 0;
  FILE *file = fopen("/proc/self/oom_score_adj", "r");
  if (file && fscanf(file, "%d", &score) == 1) ADD("oom_score_adj=%d", score), END();
}

int main(int count, char **args, char **variables) {
  if (count < 2) return 2;
  add_descriptors();
  add_signals();
  add_limits();
  add_scheduling();
  mode_t mask = umask(0);
  ADD("umask=%o", mask), END();
  gid_t groups[256];
  ADD("user=%d", getuid()), END();
  ADD("groups=%d", getgid());
  for (int index = 0, all = getgroups(256, groups); index < all; index++) {
    if (groups[index] != getgid()) ADD(" %d", groups[index]);
  }
  END();
  char folder[4096];
  ADD("folder=%s", getcwd(folder, sizeof folder)), END();
  for (char **variable = variables; *variable; variable++) ADD("$%s", *variable), END();

  FILE *report = fopen(args[1], "w");
  if (!report || fwrite(text, 1, length, report) != length || fclose(report) != 0) return 1;
  for (int byte = 0; byte < 256; byte++) fputc(byte, stdout), fputc(255 - byte, stderr);
  return 0;
}
