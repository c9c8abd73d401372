// snug-line SCRIPT ARGUMENT...   runs a line for `snug-sh`, whose path is SCRIPT
// snug-line --record             see record.c
#include "line.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

// The first tries come at once. The others are a second apart, to outlast an upgrade.
enum { QUICK_TRIES = 3, MOST_TRIES = 60 };

// A make that is killed leaves nobody to use its lines. Another program may start a line from a
// thread, whose end the kernel would report in the same way.
static void end_with_make(void) {
  pid_t parent = getppid();
  char path[40], name[20] = "";
  snprintf(path, sizeof path, "/proc/%d/comm", parent);
  int fd = open(path, O_RDONLY);
  bool is_read = read(fd, name, sizeof name - 1) > 0;
  close(fd);
  if (!is_read || (strcmp(name, "make\n") != 0 && strcmp(name, "gmake\n") != 0)) return;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != parent) raise(SIGTERM);
}

// The socket must not take the place of a closed stdout.
static void fill_standard_descriptors(void) {
  int fd;
  do fd = open("/dev/null", O_RDWR);
  while (fd >= 0 && fd <= STDERR_FILENO);
  close(fd);
}

static uint64_t new_id(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int main(int count, char **words) {
  if (count < 2) return FAILURE;
  if (strcmp(words[1], "--record") == 0) return print_record();
  environ = recorded_environment();
  fill_standard_descriptors();
  end_with_make();
  struct line line = {.script = words[1], .args = words + 2, .id = new_id()};
  for (int tries = 1; tries <= MOST_TRIES; tries++) {
    int helper = connect_to_helper(&line);
    if (helper >= 0) converse(&line, helper);
    close(helper);
    if (tries < QUICK_TRIES) continue;
    if (!line.is_taken) become_script(&line, "--hook=sh", line.args);
    sleep(1);
  }
  fprintf(stderr, "snug: %s cannot start its helper; any run goes on, see snug ls\n", line.script);
  return FAILURE;
}
