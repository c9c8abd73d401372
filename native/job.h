// `snug-keeper job` is the batch script of a Slurm job. It stands where a worker would: it starts a
// keeper, passes on signals and orders, and samples. The server makes the report from its figures.
// src/slurm/node/ does the same on a node that cannot run this program.
#pragma once

#include "keeper.h"

#include <signal.h>
#include <stdio.h>

#define MAX(first, second) ((first) > (second) ? (first) : (second))
#define MIN(first, second) ((first) < (second) ? (first) : (second))

// ---- job-order.c ----

// src/slurm/keeper-order.ts says what each means, and gives its value.
extern struct job_order {
  char *stop_path, *figures_path, *folder, *memberships_path, *mounts_path;
  struct strings shell_variables, noted_names, output_files;
  sigset_t passed_signals;
  double granted_bytes, limit_bytes, host_share, hasten_bytes, sums_resident;
  double heartbeat_ms, term_wait_ms, full_disk_ms, gap_ms, window_ms;
  double least_rest_ms, step_rest_ms, steady_rest_ms, longest_rest_ms;
  double rest_growth, busy_rest_factor, steady_rest_factor;
  double moved_bytes, negligible_bytes, library_bytes, growing_bytes, growing_share;
} job;

// Reads the order and the keeper's request, and fits both to this node. False if the file is gone.
bool job_read_order(const char *path, struct request *request);
// What Slurm gave the job on this node, or NONE.
int64_t job_given_bytes(void);

// ---- census.c ----

// Brings up to date who descends from whom among the machine's processes.
void census_take(void);
// Adds fresh readings of a process's descendants, parents before children.
void census_add_tree(struct table *table, pid_t root);
// The next of Slurm's daemons after `pid`, or 0.
pid_t census_next_slurm_daemon(pid_t pid);

// ---- memory.c ----

struct part {
  pid_t pid;
  // Its anonymous and shared memory, its mapped files, and the most that it had of both together.
  int64_t needed_bytes, file_bytes, high_water_bytes, page_faults;
};

struct parts {
  struct part *items;
  size_t count;
};

// The caller frees `items`.
struct parts read_parts(const struct table *members);
// Counts a page that processes share once. Without `*is_settled`, it is only a lower bound.
int64_t read_needed_bytes(const struct parts *parts, bool *is_settled);

// ---- spikes.c ----

struct spikes {
  int64_t peak_bytes, mapped_bytes;
  struct parts seen;
  int64_t highest_mark_bytes, ceiling_bytes, tree_bytes, tree_faults, huge_bytes;
};

void spikes_begin(struct spikes *spikes);
// Takes over `parts`.
void spikes_sample(struct spikes *spikes, struct parts parts, int64_t tree_bytes,
                   int64_t tree_faults);
// Takes the highest mark of all the tree's processes, sampled or not.
void spikes_end(struct spikes *spikes, int64_t high_water_bytes, int64_t tree_faults);

// ---- meter.c ----

struct outline {
  int64_t processes, resident_bytes, page_faults;
};

struct meter {
  int64_t memory_bytes, sampled_peak_bytes, grew_bytes, cpu_ms, last_cpu_ms;
  double peak_cpus;
  struct spikes spikes;
  // As at the last reading of the memory. It is zeroed to force the next.
  struct outline outline;
  struct cpu_point {
    int64_t at_ms, cpu_ms;
  } *points;
  size_t point_count;
};

void meter_sample(struct meter *meter, const struct process *keeper, const struct table *members);
int64_t meter_peak_bytes(const struct meter *meter);

// ---- steps.c ----

struct steps {
  bool saw_srun, saw_task, saw_end_while_growing, has_srun;
  // The size of a job in whose part the fullest step would just fit.
  int64_t whole_bytes;
};

// Adds the tasks that the members' `srun`s have on this node. Returns whether one began or grew.
bool steps_follow(struct steps *steps, struct table *members);

// ---- job-cgroup.c ----

struct job_cgroup {
  // The version is 0 if the job has none.
  int version, job_fd, kills_fd;
  // The peak leaves out the page cache and the kernel's own memory, which are `besides_bytes`.
  int64_t peak_bytes, besides_bytes, kills_before;
};

struct job_cgroup job_cgroup_find(const char *job_id);
void job_cgroup_sample(struct job_cgroup *cgroup);
int64_t job_cgroup_most_bytes(const struct job_cgroup *cgroup);
int64_t job_cgroup_kills(const struct job_cgroup *cgroup);

// ---- survey.c ----

// All that has been seen of the job.
struct survey {
  // The second is of the command's tree and the steps together, while there are steps.
  struct meter tree, with_steps;
  struct steps steps;
  struct job_cgroup cgroup;
  int64_t summed_bytes, summed_peak_bytes, summed_at_ms;
  int64_t looked_at_ms, due_at_ms, unwatched_ms;
  double rest_ms;
  struct strings seen_names;
  // The largest process, and if its name is noted, its arguments and environment.
  struct process largest;
  char *largest_words;
  size_t largest_words_bytes;
};

void survey_begin(struct survey *survey, const char *job_id);
// It is due at `due_at_ms`.
void survey_look(struct survey *survey, pid_t keeper);
// `result` is the keeper's line, or empty.
void survey_end(struct survey *survey, const char *result);

// ---- figures.c ----

struct stop {
  // NONE until it has been ordered.
  int64_t grace_ms;
  bool is_for_memory, saw_term;
};

// These two return false with errno set.
bool write_job_claim(const char *path, const char *job_id);
bool write_figures(const struct survey *survey, const struct stop *stop, const char *result);
// Notes how the command's output files are before it begins.
void note_output_files(void);
