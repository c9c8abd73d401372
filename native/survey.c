// Samples what Slurm charges a job for on this node, which may be more than the command's tree.
#include "job.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Of a process's arguments, and of its environment.
enum { MOST_WORDS_BYTES = 128 * 1024, CHUNK_BYTES = 4096 };

void survey_begin(struct survey *survey, const char *job_id) {
  *survey = (struct survey){.cgroup = job_cgroup_find(job_id),
                            .rest_ms = job.least_rest_ms,
                            .looked_at_ms = steady_ms(),
                            .due_at_ms = steady_ms() + (int64_t)job.least_rest_ms};
  spikes_begin(&survey->tree.spikes);
  spikes_begin(&survey->with_steps.spikes);
}

static void note_watched(struct survey *survey) {
  int64_t since_ms = steady_ms() - survey->looked_at_ms;
  survey->unwatched_ms += MAX(0, since_ms - (int64_t)job.gap_ms);
  survey->looked_at_ms += since_ms;
}

static void add_words(struct survey *survey, const char *name) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/%s", (int)survey->largest.pid, name);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  for (ssize_t left = MOST_WORDS_BYTES, taken; left > 0; left -= taken) {
    survey->largest_words =
        resize(survey->largest_words, survey->largest_words_bytes + CHUNK_BYTES);
    taken = read(fd, survey->largest_words + survey->largest_words_bytes, CHUNK_BYTES);
    if (taken <= 0) break;
    survey->largest_words_bytes += (size_t)taken;
  }
  close_if_open(&fd);
}

// A process's arguments must be read while it lives.
static void note_names(struct survey *survey, const struct table *tree) {
  const struct process *largest = tree->processes;
  for (const struct process *member = largest; member < tree->processes + tree->count; member++) {
    if (member->resident_bytes > largest->resident_bytes) largest = member;
    bool is_noted = strings_have(&job.noted_names, member->name);
    if (is_noted && !strings_have(&survey->seen_names, member->name)) {
      strings_add(&survey->seen_names, member->name);
    }
  }
  if (largest->pid == survey->largest.pid && !strcmp(largest->name, survey->largest.name)) return;
  survey->largest = *largest;
  survey->largest_words_bytes = 0;
  if (!strings_have(&job.noted_names, largest->name)) return;
  add_words(survey, "cmdline");
  add_words(survey, "environ");
}

// One process's mapped files are reported apart. A sum counts only if it lasts from one reading to
// the next, so that a fork before an exec is passed over.
static void sum_resident(struct survey *survey, const struct table *members) {
  if (steady_ms() - survey->summed_at_ms < job.steady_rest_ms) return;
  struct parts parts = members->count > 1 ? read_parts(members) : (struct parts){NULL, 0};
  int64_t bytes = 0, mapped_bytes = 0;
  for (size_t index = 0; index < parts.count; index++) {
    bytes += parts.items[index].needed_bytes + parts.items[index].file_bytes;
    mapped_bytes = MAX(mapped_bytes, parts.items[index].file_bytes);
  }
  free(parts.items);
  bytes -= mapped_bytes;
  survey->summed_peak_bytes = MAX(survey->summed_peak_bytes, MIN(bytes, survey->summed_bytes));
  survey->summed_bytes = bytes;
  survey->summed_at_ms = survey->looked_at_ms;
}

// Until it execs, the keeper's child has the keeper's memory.
static bool is_still_keeper(const struct table *tree, const struct process *keeper) {
  return tree->count == 1 && tree->processes->is_forked_only &&
         strcmp(tree->processes->name, keeper->name) == 0;
}

// Returns whether a step began or grew.
static bool read_processes(struct survey *survey, pid_t keeper_pid) {
  struct process keeper;
  struct table members = {NULL, 0, 0};
  census_take();
  if (!read_process(keeper_pid, &keeper)) return false;
  census_add_tree(&members, keeper_pid);
  if (is_still_keeper(&members, &keeper)) members.count = 0;
  size_t own_count = members.count;
  if (own_count > 0) {
    note_names(survey, &members);
    meter_sample(&survey->tree, &keeper, &members);
  }
  bool is_stirred = steps_follow(&survey->steps, &members);
  if (members.count > own_count) meter_sample(&survey->with_steps, &keeper, &members);
  if (job.sums_resident) sum_resident(survey, &members);
  free(members.processes);
  return is_stirred;
}

// On a busy node, wall time would count waiting as work.
static double own_cpu_ms(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec * 1000 + (double)used.tv_nsec / 1000000;
}

void survey_look(struct survey *survey, pid_t keeper) {
  double began_ms = own_cpu_ms();
  note_watched(survey);
  job_cgroup_sample(&survey->cgroup);
  bool is_stirred = read_processes(survey, keeper);
  double cost_ms = own_cpu_ms() - began_ms;

  // Rests lengthen while the job is steady, and shorten when it grows.
  double rest_ms = survey->rest_ms * job.rest_growth;
  if (is_stirred || survey->tree.grew_bytes > job.growing_bytes) rest_ms = 0;
  else if (survey->tree.grew_bytes > job.moved_bytes) rest_ms = survey->rest_ms / 2;
  double least_ms = survey->steps.has_srun ? job.step_rest_ms : job.least_rest_ms;
  rest_ms = MIN(rest_ms, MAX(job.steady_rest_ms, cost_ms * job.steady_rest_factor));
  rest_ms = MAX(rest_ms, MAX(least_ms, cost_ms * job.busy_rest_factor));
  survey->rest_ms = MIN(rest_ms, job.longest_rest_ms);
  survey->due_at_ms = steady_ms() + (int64_t)survey->rest_ms;
}

void survey_end(struct survey *survey, const char *result) {
  note_watched(survey);
  job_cgroup_sample(&survey->cgroup);
  steps_follow(&survey->steps, &(struct table){NULL, 0, 0});
  spikes_end(&survey->tree.spikes, number_after(result, "\"maxRssBytes\":"),
             number_after(result, "\"pageFaults\":"));
}
