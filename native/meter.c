// What has been seen of the memory and CPU of a set of processes. src/runner/measure/meter.ts has
// the same rules.
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Finds the highest CPU time over wall time in any window.
static void add_cpu_point(struct meter *meter, struct cpu_point now) {
  bool fell = now.cpu_ms < meter->last_cpu_ms;
  meter->last_cpu_ms = now.cpu_ms;
  meter->cpu_ms = MAX(meter->cpu_ms, now.cpu_ms);
  if (fell) {
    // A process ended between its parent's reading and its own. Its time returns in the next
    // sample, and would look like a burst.
    meter->point_count = 0;
    return;
  }
  size_t old = 0;
  while (old < meter->point_count && now.at_ms - meter->points[old].at_ms >= job.window_ms) old++;
  if (old > 0) {
    struct cpu_point start = meter->points[old - 1];
    double cpus = (double)(now.cpu_ms - start.cpu_ms) / (double)(now.at_ms - start.at_ms);
    meter->peak_cpus = MAX(meter->peak_cpus, cpus);
    meter->point_count -= old - 1;
    memmove(meter->points, meter->points + old - 1, meter->point_count * sizeof now);
  }
  meter->points = resize(meter->points, (meter->point_count + 1) * sizeof now);
  meter->points[meter->point_count++] = now;
}

// Faults count too: writing to a page shared since a fork takes memory, yet adds no RSS.
static bool has_moved(struct outline before, struct outline now) {
  return now.processes != before.processes ||
         llabs(now.resident_bytes - before.resident_bytes) >= job.moved_bytes ||
         llabs(now.page_faults - before.page_faults) * getpagesize() >= job.moved_bytes;
}

void meter_sample(struct meter *meter, const struct process *keeper, const struct table *members) {
  struct outline outline = {.processes = (int64_t)members->count};
  // The keeper reaps the tree's orphans.
  int64_t cpu_ms = keeper->reaped_cpu_ms, reaped_faults = keeper->reaped_page_faults;
  for (size_t index = 0; index < members->count; index++) {
    const struct process *member = &members->processes[index];
    outline.resident_bytes += member->resident_bytes;
    outline.page_faults += member->page_faults;
    reaped_faults += member->reaped_page_faults;
    cpu_ms += member->own_cpu_ms + member->reaped_cpu_ms;
  }
  add_cpu_point(meter, (struct cpu_point){steady_ms(), cpu_ms});
  meter->grew_bytes = 0;
  if (!has_moved(meter->outline, outline)) return;

  bool is_settled;
  struct parts parts = read_parts(members);
  int64_t bytes = read_needed_bytes(&parts, &is_settled);
  int64_t mapped_before_bytes = meter->spikes.mapped_bytes;
  spikes_sample(&meter->spikes, parts, bytes, outline.page_faults + reaped_faults);
  meter->outline = is_settled ? outline : (struct outline){0};
  // Mapped files need close samples too, to be told apart.
  meter->grew_bytes =
      MAX(bytes - meter->memory_bytes, meter->spikes.mapped_bytes - mapped_before_bytes);
  meter->memory_bytes = bytes;
  meter->sampled_peak_bytes = MAX(meter->sampled_peak_bytes, bytes);
}

int64_t meter_peak_bytes(const struct meter *meter) {
  return MAX(meter->sampled_peak_bytes, meter->spikes.peak_bytes);
}
