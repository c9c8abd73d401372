// What a process inherits besides its environment: niceness, resource limits and CPU affinity.
#include "keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { USUAL_STACK_BYTES = 8 * 1024 * 1024, MOST_OPEN_FILES = 1024 * 1024 };
enum { IOPRIO_OF_PROCESS = 1 };

static rlim_t parse_limit(const char **text) {
  char *end;
  long long amount = strtoll(*text, &end, 10);
  if (end == *text || amount < NONE) die("bad limit in request");
  *text = end;
  return amount == NONE ? RLIM_INFINITY : (rlim_t)amount;
}

void surroundings_add_limit(struct surroundings *wanted, const char *text) {
  rlim_t resource = parse_limit(&text);
  if (resource >= RLIM_NLIMITS) die("bad limit in request");
  wanted->has_limit[resource] = true;
  wanted->limits[resource].rlim_cur = parse_limit(&text);
  wanted->limits[resource].rlim_max = parse_limit(&text);
}

void surroundings_add_cpu(struct surroundings *wanted, int64_t cpu) {
  if (cpu >= MOST_CPUS) die("bad CPU in request");
  wanted->has_cpus = true;
  CPU_SET_S((size_t)cpu, sizeof wanted->cpus, wanted->cpus);
}

bool surroundings_enter(const struct surroundings *wanted) {
  // The niceness goes first, since one of the limits bounds it.
  bool met = wanted->priority == NONE ||
             setpriority(PRIO_PROCESS, 0, (int)wanted->priority - NICENESS_OFFSET) == 0;
  if (wanted->has_cpus && sched_setaffinity(0, sizeof wanted->cpus, wanted->cpus) != 0) met = false;
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    if (wanted->has_limit[resource] && setrlimit(resource, &wanted->limits[resource]) != 0) {
      met = false;
    }
  }
  return met;
}

static void lift_limit(int resource) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0) return;
  rlim_t most = resource == RLIMIT_NOFILE ? MOST_OPEN_FILES : RLIM_INFINITY;
  if (limit.rlim_max < most && setrlimit(resource, &(struct rlimit){limit.rlim_cur, most}) == 0) {
    limit.rlim_max = most;
  }
  // Raising these two would change Node's memory layout, and let it dump core.
  if (resource == RLIMIT_STACK) most = USUAL_STACK_BYTES;
  if (resource == RLIMIT_CORE) most = 0;
  limit.rlim_cur = limit.rlim_max < most ? limit.rlim_max : most;
  setrlimit(resource, &limit);
}

// Process 1 has the CPUs that the machine's owner left for general use.
static void widen_cpus(void) {
  cpu_set_t own[MOST_CPUS / CPU_SETSIZE], general[MOST_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof own, own) != 0) return;
  if (sched_getaffinity(1, sizeof general, general) != 0) memset(general, 0xff, sizeof general);
  CPU_OR_S(sizeof own, own, own, general);
  sched_setaffinity(0, sizeof own, own);
}

// Any step may fail. The server tells a user when a setting that is left affects their run.
void surroundings_shed(bool keep_cpus) {
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) lift_limit(resource);
  // musl has no working wrapper for this call.
  syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &(struct sched_param){0});
  int inherited = getpriority(PRIO_PROCESS, 0);
  int niceness = 0;
  while (setpriority(PRIO_PROCESS, 0, niceness) != 0 && niceness < inherited) niceness++;
  syscall(SYS_ioprio_set, IOPRIO_OF_PROCESS, 0, 0);
  personality(PER_LINUX);
  if (!keep_cpus) widen_cpus();
}
