// Finds the private memory in peaks that passed between two samples. src/runner/measure/spikes.ts
// has the same rules, and explains them.
#include "job.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// A fault in a mapped file brings in this much at once.
enum { FAULT_AROUND_BYTES = 64 * 1024 };
enum { HUGE_PAGES_STALE_MS = 100 };

static const struct part UNSEEN;

// The kernel counts them only for the whole host, which can only make a private peak look larger.
static int64_t host_huge_bytes(bool is_exact) {
  static int64_t bytes, read_at_ms;
  if (!is_exact && steady_ms() - read_at_ms <= HUGE_PAGES_STALE_MS) return bytes;
  read_at_ms = steady_ms();
  FILE *counters = fopen("/proc/vmstat", "re");
  if (!counters) return bytes;
  int64_t pages = NONE;
  for (char line[128]; pages == NONE && fgets(line, sizeof line, counters);) {
    pages = number_after(line, "thp_fault_alloc ");
  }
  fclose(counters);
  // One page of eight-byte entries maps a huge page.
  return bytes = MAX(0, pages) * getpagesize() * getpagesize() / 8;
}

// Bytes of huge pages taken since the last call. A stale total delays some until the next.
static int64_t take_huge_bytes(struct spikes *spikes, bool is_exact) {
  int64_t before = spikes->huge_bytes;
  spikes->huge_bytes = host_huge_bytes(is_exact);
  return spikes->huge_bytes - before;
}

void spikes_begin(struct spikes *spikes) {
  *spikes = (struct spikes){.huge_bytes = host_huge_bytes(false)};
}

static void note(struct spikes *spikes, int64_t mark_bytes, int64_t stayed_bytes,
                 int64_t by_faults_bytes, int64_t seen_bytes) {
  int64_t library_bytes = (int64_t)job.library_bytes;
  // What the faults cannot account for was newly mapped, and took some of them.
  int64_t newly_mapped_bytes = MAX(0, mark_bytes - stayed_bytes - by_faults_bytes);
  int64_t its_faults_bytes = newly_mapped_bytes * getpagesize() / FAULT_AROUND_BYTES;
  int64_t private_bytes = MIN(mark_bytes - stayed_bytes, by_faults_bytes - its_faults_bytes);
  int64_t mapped_bytes = mark_bytes - MAX(seen_bytes, private_bytes);
  spikes->mapped_bytes = MAX(spikes->mapped_bytes, mapped_bytes);
  int64_t own_bytes = mapped_bytes < library_bytes ? mark_bytes : mark_bytes - mapped_bytes;
  // A file may come in larger pieces, so that taking off its faults leaves nothing.
  int64_t least_bytes = MIN(MIN(mark_bytes, by_faults_bytes), library_bytes);
  spikes->peak_bytes = MAX(spikes->peak_bytes, MAX(own_bytes, least_bytes));
}

static void raise_ceiling(struct spikes *spikes, int64_t tree_faults, int64_t huge_bytes) {
  int64_t touched_bytes = MAX(0, tree_faults - spikes->tree_faults) * getpagesize() + huge_bytes;
  spikes->ceiling_bytes = MAX(spikes->ceiling_bytes, spikes->tree_bytes + touched_bytes);
}

static const struct part *last_seen(const struct spikes *spikes, pid_t pid) {
  for (size_t index = 0; index < spikes->seen.count; index++) {
    if (spikes->seen.items[index].pid == pid) return &spikes->seen.items[index];
  }
  return &UNSEEN;
}

void spikes_sample(struct spikes *spikes, struct parts parts, int64_t tree_bytes,
                   int64_t tree_faults) {
  bool is_large = false;
  for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
    is_large |= part->high_water_bytes - part->needed_bytes > job.library_bytes;
  }
  int64_t huge_bytes = take_huge_bytes(spikes, is_large);
  for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
    const struct part *before = last_seen(spikes, part->pid);
    spikes->mapped_bytes = MAX(spikes->mapped_bytes, part->file_bytes);
    spikes->highest_mark_bytes = MAX(spikes->highest_mark_bytes, part->high_water_bytes);
    if (part->high_water_bytes <= before->high_water_bytes) continue;
    int64_t touched_bytes = (part->page_faults - before->page_faults) * getpagesize() + huge_bytes;
    note(spikes, part->high_water_bytes, MIN(before->file_bytes, part->file_bytes),
         before->needed_bytes + touched_bytes, part->needed_bytes);
  }
  free(spikes->seen.items);
  spikes->seen = parts;
  raise_ceiling(spikes, tree_faults, huge_bytes);
  spikes->tree_bytes = tree_bytes;
  spikes->tree_faults = tree_faults;
}

void spikes_end(struct spikes *spikes, int64_t high_water_bytes, int64_t tree_faults) {
  if (high_water_bytes <= spikes->highest_mark_bytes) return;
  raise_ceiling(spikes, tree_faults, take_huge_bytes(spikes, high_water_bytes > job.library_bytes));
  // The mark is taken for that of the largest process that was last seen.
  const struct part *largest = &UNSEEN;
  for (size_t index = 0; index < spikes->seen.count; index++) {
    const struct part *part = &spikes->seen.items[index];
    if (part->high_water_bytes > largest->high_water_bytes) largest = part;
  }
  note(spikes, high_water_bytes, largest->file_bytes, spikes->ceiling_bytes, largest->needed_bytes);
}
