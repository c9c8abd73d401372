// The keeper runs one attempt at a time for a worker, and outlives it. docs/keeper.md describes the
// protocol and the claim. It holds no policy: every path, limit and time comes with the request.
#pragma once

#define _GNU_SOURCE
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

// Stands for a figure that is unknown or does not apply, and is written as JSON's null.
#define NONE (-1)
#define NEVER INT64_MAX

// ---- system.c ----

// A growing list of owned strings that always ends in NULL, as execve wants.
struct strings {
  char **items;
  size_t count, capacity;
};

struct process {
  pid_t pid, parent, group;
  long long start_ticks;
  // As in proc(5): R is running, T stopped, and t stopped by a tracer.
  char state;
  char name[16];
  // It was forked and has not exec'd, so it may still share its parent's memory.
  bool is_forked_only;
  // What is reaped is that of the children that it has waited for.
  int64_t resident_bytes, virtual_bytes, page_faults, reaped_page_faults, own_cpu_ms, reaped_cpu_ms;
};

_Noreturn void die(const char *message);
void *resize(void *memory, size_t bytes);
void strings_add(struct strings *list, const char *text);
void strings_clear(struct strings *list);
bool strings_have(const struct strings *list, const char *text);
// The number that follows `key`, or NONE. An empty key gives the text's first number.
int64_t number_after(const char *text, const char *key);
int64_t steady_ms(void);
int64_t unix_ms(void);
void sleep_ms(int ms);
// Returns how much was written. If that is not all, errno says why.
size_t write_all(int fd, const void *data, size_t bytes);
bool read_text(int folder_fd, const char *name, char *text, size_t capacity);
bool write_text(int folder_fd, const char *name, const char *text);
// Returns false only if the disk is full.
bool make_folders_above(const char *path);
// Creates a private file, and its folders if they are missing.
int create_file(const char *path, int flags);
bool read_process(pid_t pid, struct process *process);
// Closes `*fd` and sets it to -1.
void close_if_open(int *fd);

// ---- surroundings.c ----

enum { MOST_CPUS = 8192, NICENESS_OFFSET = 20 };

// The niceness, limits and CPUs that the command gets in place of the keeper's.
struct surroundings {
  // The niceness plus NICENESS_OFFSET, or NONE.
  int64_t priority;
  bool has_cpus, has_limit[RLIM_NLIMITS];
  struct rlimit limits[RLIM_NLIMITS];
  cpu_set_t cpus[MOST_CPUS / CPU_SETSIZE];
};

// `text` is a resource's number, its soft limit and its hard one. -1 is unlimited.
void surroundings_add_limit(struct surroundings *wanted, const char *text);
void surroundings_add_cpu(struct surroundings *wanted, int64_t cpu);
// Returns false if the kernel refused any part.
bool surroundings_enter(const struct surroundings *wanted);
// Resets the niceness, limits and CPUs that this process inherited, as far as the kernel allows.
void surroundings_shed(bool keep_cpus);

// ---- request.c ----

enum overflow { OVERFLOW_DROP, OVERFLOW_WAIT, OVERFLOW_KEEP };

struct request {
  const char *claim_path, *terms, *cwd, *stdin_path, *log_prefix, *long_log_prefix;
  const char *cgroup_path, *weight_cgroup_path, *oom_score_adj;
  const char *stdout_path, *stderr_path, *input_socket;
  int64_t umask, timeout_ms, grace_ms, segment_bytes, cgroup_version;
  // Rows times 65536 plus columns, or NONE for no terminal.
  int64_t terminal_size;
  // In a streak: how long it may run before the worker is told, and whether another comes after it.
  int64_t slow_ms;
  bool is_followed;
  struct surroundings surroundings;
  enum overflow overflow;
  struct strings args, attempt_env, cgroup_settings;
  // Lasts from one request to the next.
  struct strings shared_env;
  // Owns the text that the single fields point to.
  struct strings fields;
};

enum reading { READ_REQUEST, READ_QUIT, READ_HANG_UP };

enum field { FIELD_READ, FIELD_EMPTY, FIELD_MISSING };

// The name and the value last until the next call.
enum field read_field(char **name, char **value);
enum reading read_request(struct request *request);
// True if a request arrives within `ms`, or the worker hangs up.
bool request_comes_within(int ms);
bool worker_hung_up(void);

// ---- streak.c ----

void streak_prepare(int signal_fd);
void streak_take(const struct request *request);
// Whether the present request must be skipped: the worker recalled it, or an earlier one went wrong.
bool streak_is_broken(void);
void streak_break(void);
// Sends a line to the worker, or keeps it until the last request of the streak is answered.
void streak_reply(const char *line);
void streak_report_slow(void);

// ---- claim.c ----

struct result {
  int64_t exit_code, signal;
  // "order", "deadline", "signal", "input" or NULL.
  const char *stopped_by;
  // The step at which the command could not be started, or NULL.
  const char *failed_step;
  int failed_errno;
  int64_t started_at_ms, ended_at_ms, cpu_us, keeper_cpu_us, max_rss_bytes, page_faults;
  int64_t oom_kills, oom_limit_bytes, stdout_bytes, stderr_bytes, suspended_ms, paused_ms;
  bool output_lost, surroundings_unmet, left_running;
};

enum { MOST_NAMED_PIDS = 48 };

struct pause_order {
  // Which of the attempt's pauses it is, and for how long to hold it. No lease ends the pause.
  long long number, lease_ms;
  // The processes that the worker last saw, which can be stopped without a search.
  pid_t pids[MOST_NAMED_PIDS];
  size_t pid_count;
};

// Returns the claim's descriptor, or -1 with errno set.
int claim_create(const struct request *request, const struct process *keeper, int64_t now_ms);
void claim_record_child(int claim_fd);
// NONE until the command has begun.
pid_t claim_read_child(int claim_fd);
bool claim_write_order(int claim_fd, int64_t grace_ms);
// The grace period of the worker's order to stop, or NONE if there is no order.
int64_t claim_read_order(int claim_fd);
bool claim_read_pause_order(int claim_fd, struct pause_order *order);
// `counting` says that the paused time is growing.
void claim_record_hold(int claim_fd, int64_t number, const char *state, int64_t paused_ms,
                       bool counting);
// False once the home was moved or removed. Its paths may then be those of another home's run.
bool claim_is_in_place(const struct request *request, int claim_fd);
// Records the result in the claim, and sends it to the worker.
void claim_finish(int claim_fd, const struct result *result);

// ---- cgroup.c ----

// Returns the folder of the request's cgroup as a descriptor, or -1 with errno set.
int cgroup_acquire(const struct request *request);
bool cgroup_enter(const struct request *request, int cgroup_fd);
void cgroup_read_kills(const struct request *request, int cgroup_fd, struct result *result);
// Closes the descriptor and removes the cgroup, or keeps both as the spare for the next attempt.
void cgroup_release(const struct request *request, int cgroup_fd, const struct result *result);
bool cgroup_has_spare(void);
void cgroup_remove_spare(void);
void cgroup_remove(const char *path);

// ---- input.c ----

struct input {
  // The client, the keeper's end of the pipe or terminal, and the command's end.
  int socket_fd, sink_fd, command_fd;
  bool terminal;
  // The part of the buffer that is not yet delivered.
  size_t from, to, frame_left_bytes;
};

// Returns the step that failed, with errno set, or NULL.
const char *input_begin(const struct request *request, struct input *input);
// What to wait for before the next pump.
struct pollfd input_source(const struct input *input);
// Returns false if the client has gone before the end of a piped input.
bool input_pump(struct input *input);
void input_finish(struct input *input);

// ---- launch.c ----

struct launch {
  const struct request *request;
  // With no `stdin_fd`, the request names the input.
  int claim_fd, cgroup_fd, stdin_fd, stdout_fd, stderr_fd;
};

void launch_prepare(void);
// Returns the child, if there is one to wait for. Any failure is noted in the result.
pid_t launch_command(const struct launch *launch, struct result *result);

// ---- output.c ----

enum { KEPT_LATER_SEGMENTS = 3 };

struct output {
  const struct request *request;
  const char *extension;
  int claim_fd, pipe_fd, segment_fd;
  int64_t total_bytes, segment_end;
  // The offsets of the newest later segments, oldest first.
  int64_t later[KEPT_LATER_SEGMENTS];
  int later_count;
  bool lost;
};

struct output output_begin(const struct request *request, int claim_fd, const char *extension,
                           int pipe_fd);
// Whether the reader must delete a segment before more output is taken.
bool output_must_wait(const struct output *output);
size_t output_pump(struct output *output);
void output_finish(struct output *output);

// ---- tree.c ----

struct table {
  struct process *processes;
  size_t count, capacity;
};

void table_add(struct table *table, const struct process *process);
bool table_has(const struct table *table, const struct process *process);
// The keeper's descendants, parents before children. The caller frees `processes`.
struct table read_tree(void);
// The same, but only those among `pids` whose ancestors are too.
struct table read_tree_among(const pid_t *pids, size_t count);
// Signals every descendant of the keeper once. `group` is the command's process group, or NONE.
void signal_tree(pid_t group, int signal);

// ---- hold.c ----

struct hold {
  // The attempt's cgroup if that is of version 2, or -1.
  int freezer_fd;
  bool is_held, is_frozen;
  // The tree has had a process that stop signals would harm.
  bool is_refused;
  // The processes that the keeper stopped, parents before children.
  struct table stopped;
  int64_t sweep_at_ms, sweep_every_ms;
};

void hold_begin(struct hold *hold, const struct pause_order *order);
// Stops whatever was forked or woken meanwhile. It is due at `sweep_at_ms`, ever more rarely.
// If `is_refused` is set afterwards, the caller must end the hold.
void hold_sweep(struct hold *hold);
void hold_sweep_soon(struct hold *hold);
void hold_end(struct hold *hold);

// ---- watch.c ----

struct watch {
  const struct request *request;
  int claim_fd, cgroup_fd, signal_fd;
  pid_t child;
  struct input input;
  struct output outputs[2];
};

// Follows a started command until its tree is gone. Returns false if part of it would not die.
bool watch_command(struct watch *watch, struct result *result);
// A shutdown signals processes one by one, so a command may die of it before the keeper is
// signalled. Waits a moment for the keeper's own SIGTERM, and if it comes, records that in the
// result.
void watch_for_shutdown(struct result *result);

// ---- main.c ----

// Becomes a keeper for one attempt, and answers on stdout.
void keep_once(const struct request *request);

// ---- job.c ----

// Returns the job's exit status. `signals` is a signalfd.
int run_job(const char *claim_path, const char *order_path, int signals);
