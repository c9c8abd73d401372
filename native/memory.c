// The memory of a set of processes. src/runner/measure/tree-memory.ts has the same rules.
#include "job.h"

#include <fcntl.h>
#include <stdlib.h>

// A process that keeps this much of its memory while the others are read has stayed.
#define STAYED_SHARE 0.95

static const char *read_about(pid_t pid, const char *name) {
  // A user's many groups come before the figures in `status`.
  static char text[16 * 1024];
  char path[48];
  snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
  return read_text(AT_FDCWD, path, text, sizeof text) ? text : "";
}

static int64_t bytes_after(const char *text, const char *key) {
  return MAX(0, number_after(text, key)) * 1024;
}

// False once the process has let go of its memory.
static bool read_memory(pid_t pid, struct part *part) {
  const char *status = read_about(pid, "status");
  int64_t resident_bytes = bytes_after(status, "\nVmRSS:");
  int64_t file_bytes = bytes_after(status, "\nRssFile:");
  *part = (struct part){pid, resident_bytes - file_bytes, file_bytes,
                        bytes_after(status, "\nVmHWM:"), 0};
  return resident_bytes > 0;
}

// Between vfork and exec a child is in its parent's memory, and reports all of it as its own.
static bool is_borrower(const struct process *member, const struct table *members) {
  for (size_t index = 0; member->is_forked_only && index < members->count; index++) {
    const struct process *parent = &members->processes[index];
    if (parent->pid != member->parent) continue;
    return parent->resident_bytes == member->resident_bytes &&
           parent->virtual_bytes == member->virtual_bytes;
  }
  return false;
}

struct parts read_parts(const struct table *members) {
  struct parts parts = {resize(NULL, (members->count + 1) * sizeof *parts.items), 0};
  for (size_t index = 0; index < members->count; index++) {
    struct process member = members->processes[index];
    struct part *part = &parts.items[parts.count];
    if (is_borrower(&member, members) || !read_memory(member.pid, part)) continue;
    // The faults are read anew and last, so that they account for all of that memory.
    if (!read_process(member.pid, &member)) continue;
    part->page_faults = member.page_faults;
    parts.count++;
  }
  return parts;
}

// A process's share of the anonymous and shared memory that it maps. A large one is slow to read.
static int64_t read_share_bytes(const struct part *part) {
  const char *rollup = read_about(part->pid, "smaps_rollup");
  if (number_after(rollup, "\nPss:") == NONE) return part->needed_bytes;
  int64_t bytes = bytes_after(rollup, "\nPss:") - bytes_after(rollup, "\nPss_File:");
  return MIN(part->needed_bytes, bytes);
}

static bool has_stayed(const struct part *part) {
  struct part now;
  return part->needed_bytes < job.negligible_bytes ||
         (read_memory(part->pid, &now) && now.needed_bytes > part->needed_bytes * STAYED_SHARE);
}

int64_t read_needed_bytes(const struct parts *parts, bool *is_settled) {
  int64_t largest_bytes = 0, total_bytes = 0;
  for (size_t index = 0; index < parts->count; index++) {
    largest_bytes = MAX(largest_bytes, parts->items[index].needed_bytes);
    total_bytes += parts->items[index].needed_bytes;
  }
  // A living process has some memory, so a tree with none ended while it was read.
  *is_settled = total_bytes > 0;
  if (total_bytes - largest_bytes < job.negligible_bytes) return total_bytes;

  int64_t *shares = resize(NULL, (parts->count + 1) * sizeof *shares), stayed_bytes = 0;
  for (size_t index = 0; index < parts->count; index++) {
    shares[index] = read_share_bytes(&parts->items[index]);
  }
  // When a sharer ends mid-way its pages pass to those read after it, and would count twice.
  for (size_t index = 0; index < parts->count; index++) {
    if (has_stayed(&parts->items[index])) stayed_bytes += shares[index];
    else *is_settled = false;
  }
  free(shares);
  return MAX(largest_bytes, stayed_bytes);
}
