// Reads what the server wrote for a job: its own fields, an empty field, and a keeper's request.
#include "job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum { MIB = 1024 * 1024 };

struct job_order job;

#define NUMBER(name) {#name, &job.name}
static const struct {
  const char *name;
  double *value;
} NUMBERS[] = {
    NUMBER(granted_bytes),    NUMBER(limit_bytes),        NUMBER(host_share),
    NUMBER(hasten_bytes),     NUMBER(sums_resident),      NUMBER(heartbeat_ms),
    NUMBER(term_wait_ms),     NUMBER(full_disk_ms),       NUMBER(gap_ms),
    NUMBER(window_ms),        NUMBER(least_rest_ms),      NUMBER(step_rest_ms),
    NUMBER(steady_rest_ms),   NUMBER(longest_rest_ms),    NUMBER(rest_growth),
    NUMBER(busy_rest_factor), NUMBER(steady_rest_factor), NUMBER(moved_bytes),
    NUMBER(negligible_bytes), NUMBER(library_bytes),      NUMBER(growing_bytes),
    NUMBER(growing_share),
};

static void set_number(const char *name, const char *text) {
  char *end;
  double value = strtod(text, &end);
  for (size_t index = 0; index < sizeof NUMBERS / sizeof *NUMBERS; index++) {
    if (strcmp(name, NUMBERS[index].name) != 0) continue;
    if (end == text || *end || !(value >= 0 && value <= 1LL << 53)) die("bad number in order");
    *NUMBERS[index].value = value;
    return;
  }
  die("unknown field in order");
}

static char *copy(const char *text) {
  return strcpy(resize(NULL, strlen(text) + 1), text);
}

static void set_field(const char *name, const char *value) {
  if (!strcmp(name, "stop")) job.stop_path = copy(value);
  else if (!strcmp(name, "figures")) job.figures_path = copy(value);
  else if (!strcmp(name, "folder")) job.folder = copy(value);
  else if (!strcmp(name, "memberships")) job.memberships_path = copy(value);
  else if (!strcmp(name, "mounts")) job.mounts_path = copy(value);
  else if (!strcmp(name, "shell_variable")) strings_add(&job.shell_variables, value);
  else if (!strcmp(name, "noted_name")) strings_add(&job.noted_names, value);
  else if (!strcmp(name, "output_file")) strings_add(&job.output_files, value);
  else if (!strcmp(name, "passed_signal")) sigaddset(&job.passed_signals, atoi(value));
  else set_number(name, value);
}

static bool has_name(const char *variable, const char *name) {
  size_t length = strcspn(name, "=");
  return strncmp(variable, name, length) == 0 && variable[length] == '=';
}

static bool is_among(const char *variable, const struct strings *names) {
  for (size_t index = 0; index < names->count; index++) {
    if (has_name(variable, names->items[index])) return true;
  }
  return false;
}

static bool was_submitted(const char *variable, const struct strings *submitted) {
  for (size_t index = 0; index < submitted->count; index++) {
    if (strcmp(variable, submitted->items[index]) == 0) return true;
  }
  return false;
}

// The job was submitted in the run's environment, so what differs is from Slurm or its prologs.
static void add_slurms_variables(struct request *request) {
  for (char **variable = environ; *variable; variable++) {
    if (is_among(*variable, &job.shell_variables) || is_among(*variable, &request->attempt_env) ||
        was_submitted(*variable, &request->shared_env)) {
      continue;
    }
    strings_add(&request->attempt_env, *variable);
  }
}

// The job's own niceness and hard limits bound those of its command.
static void fit_surroundings(struct surroundings *wanted) {
  int own_priority = getpriority(PRIO_PROCESS, 0) + NICENESS_OFFSET;
  if (wanted->priority <= own_priority) wanted->priority = NONE;
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit own, *limit = &wanted->limits[resource];
    if (getrlimit(resource, &own) != 0) continue;
    *limit = (struct rlimit){MIN(limit->rlim_cur, own.rlim_max), own.rlim_max};
  }
}

static int64_t number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? MAX(0, atoll(text)) : 0;
}

int64_t job_given_bytes(void) {
  int64_t mib = number_in("SLURM_MEM_PER_NODE");
  if (mib == 0) mib = number_in("SLURM_CPUS_ON_NODE") * number_in("SLURM_MEM_PER_CPU");
  // Slurm writes 0 for all of a node's memory, and 1 if it was never told how much that is.
  return mib > 1 ? mib * MIB : NONE;
}

// Memory that goes by the CPU is more than the grant where Slurm gives more CPUs than were asked.
static void fit_limit(void) {
  struct sysinfo host;
  if (job.limit_bytes > 0) job.limit_bytes *= MAX(1, job_given_bytes() / job.granted_bytes);
  else if (sysinfo(&host) == 0) job.limit_bytes = job.host_share * host.totalram * host.mem_unit;
}

bool job_read_order(const char *path, struct request *request) {
  if (!freopen(path, "r", stdin)) {
    if (errno == ENOENT) return false;
    die(strerror(errno));
  }
  for (char *name, *value; read_field(&name, &value) == FIELD_READ;) set_field(name, value);
  if (read_request(request) != READ_REQUEST || !job.stop_path || !job.figures_path ||
      !job.memberships_path || !job.mounts_path || job.least_rest_ms < 1) {
    die("incomplete order");
  }
  // On NFS, a file that is held open would linger once the server has removed it.
  if (!freopen("/dev/null", "r", stdin)) die(strerror(errno));
  add_slurms_variables(request);
  fit_surroundings(&request->surroundings);
  fit_limit();
  return true;
}
