// Copies one of the command's pipes into log segments.
#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

// More than a terminal can hold.
enum { TERMINAL_BYTES = 1024 * 1024 };

static char chunk[64 * 1024];

struct output output_begin(const struct request *request, int claim_fd, const char *extension,
                           int pipe_fd) {
  return (struct output){.request = request,
                         .claim_fd = claim_fd,
                         .extension = extension,
                         .pipe_fd = pipe_fd,
                         .segment_fd = -1};
}

static const char *segment_path(const struct output *output, int64_t offset) {
  static char path[PATH_MAX];
  const struct request *request = output->request;
  if (offset == 0) {
    snprintf(path, sizeof path, "%s.%s", request->log_prefix, output->extension);
  } else {
    snprintf(path, sizeof path, "%s.%s.%lld", request->long_log_prefix, output->extension,
             (long long)offset);
  }
  return path;
}

bool output_must_wait(const struct output *output) {
  return output->request->overflow == OVERFLOW_WAIT && output->pipe_fd >= 0 &&
         output->segment_fd < 0 && output->later_count == KEPT_LATER_SEGMENTS &&
         access(segment_path(output, output->later[0]), F_OK) == 0 &&
         claim_is_in_place(output->request, output->claim_fd);
}

static void retire_oldest_segment(struct output *output) {
  if (output->request->overflow == OVERFLOW_DROP) unlink(segment_path(output, output->later[0]));
  output->later_count--;
  memmove(output->later, output->later + 1, (size_t)output->later_count * sizeof *output->later);
}

static void close_segment(struct output *output) {
  if (output->segment_fd >= 0 && close(output->segment_fd) != 0) output->lost = true;
  output->segment_fd = -1;
}

// Begins a segment with the chunk, and returns how much of it was written.
static size_t begin_segment(struct output *output, size_t bytes) {
  if (!claim_is_in_place(output->request, output->claim_fd)) return 0;
  int64_t offset = output->total_bytes;
  if (output->later_count == KEPT_LATER_SEGMENTS) retire_oldest_segment(output);
  output->segment_end = offset + output->request->segment_bytes;
  output->segment_fd = create_file(segment_path(output, offset), O_WRONLY | O_TRUNC);
  if (output->segment_fd < 0) return 0;
  size_t written = write_all(output->segment_fd, chunk, bytes);
  if (written == 0) unlink(segment_path(output, offset));
  else if (offset > 0) output->later[output->later_count++] = offset;
  return written;
}

// The pipe must be readable, or this blocks. Returns how much it took.
size_t output_pump(struct output *output) {
  bool in_segment = output->segment_fd >= 0;
  int64_t room_bytes =
      in_segment ? output->segment_end - output->total_bytes : output->request->segment_bytes;
  size_t wanted = room_bytes < (int64_t)sizeof chunk ? (size_t)room_bytes : sizeof chunk;
  ssize_t taken = read(output->pipe_fd, chunk, wanted);
  if (taken <= 0) {
    if (taken == 0 || (errno != EINTR && errno != EAGAIN)) close_if_open(&output->pipe_fd);
    return 0;
  }

  size_t bytes = (size_t)taken;
  size_t written =
      in_segment ? write_all(output->segment_fd, chunk, bytes) : begin_segment(output, bytes);
  output->total_bytes += taken;
  if (written < bytes) output->lost = true;
  // After a loss the output goes on in a new segment, so that every byte keeps its true offset.
  if (written < bytes || output->total_bytes == output->segment_end) close_segment(output);
  return bytes;
}

void output_finish(struct output *output) {
  // Read only what is there now: a process outside the tree may hold the pipe and write for ever.
  int left_bytes = 0;
  if (output->pipe_fd >= 0) ioctl(output->pipe_fd, FIONREAD, &left_bytes);
  // A terminal counts only part of what it holds. Reading it never blocks.
  if (output->request->terminal_size != NONE) left_bytes = TERMINAL_BYTES;
  for (size_t taken = 1; left_bytes > 0 && taken > 0; left_bytes -= (int)taken) {
    taken = output->pipe_fd < 0 ? 0 : output_pump(output);
  }
  close_if_open(&output->pipe_fd);
  close_segment(output);
}
