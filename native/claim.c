// The claim is lines of JSON: the order to stop, the child, the result, the header, the hold and
// the order to pause. All but the header begin as blanks of a fixed width, so that filling them in
// needs no more disk space.
#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ORDER_AT = 0, CHILD_AT = 128, RESULT_AT = 256, HEADER_AT = 1024, HEADER_FIELDS_BYTES = 256 };
enum { HOLD_BYTES = 128, PAUSE_ORDER_BYTES = 512 };
enum { RETRY_MS = 200 };

// Where the header of the present claim ends.
static off_t hold_at;

struct line {
  char text[HEADER_AT - RESULT_AT];
  size_t length;
};

__attribute__((format(printf, 2, 3))) static void add(struct line *line, const char *format, ...) {
  va_list values;
  va_start(values, format);
  size_t room = sizeof line->text - line->length;
  size_t length = (size_t)vsnprintf(line->text + line->length, room, format, values);
  va_end(values);
  if (length >= room) die("result too long");
  line->length += length;
}

static void add_number(struct line *line, const char *name, int64_t value) {
  if (value == NONE) add(line, "\"%s\":null,", name);
  else add(line, "\"%s\":%lld,", name, (long long)value);
}

static void add_word(struct line *line, const char *name, const char *value) {
  if (value) add(line, "\"%s\":\"%s\",", name, value);
  else add(line, "\"%s\":null,", name);
}

int claim_create(const struct request *request, const struct process *keeper, int64_t now_ms) {
  int fd = create_file(request->claim_path, O_RDWR | O_EXCL);
  if (fd < 0) return -1;

  static char *text;
  size_t header_capacity = HEADER_FIELDS_BYTES + strlen(request->terms);
  text = resize(text, HEADER_AT + header_capacity + HOLD_BYTES + PAUSE_ORDER_BYTES);
  memset(text, ' ', HEADER_AT);
  text[CHILD_AT - 1] = text[RESULT_AT - 1] = text[HEADER_AT - 1] = '\n';
  int header_bytes =
      snprintf(text + HEADER_AT, header_capacity,
               "{\"keeper\":{\"pid\":%d,\"start\":\"%lld\"},\"startedAt\":%lld,\"terms\":%s}\n",
               (int)keeper->pid, keeper->start_ticks, (long long)now_ms, request->terms);
  hold_at = HEADER_AT + header_bytes;
  size_t bytes = (size_t)hold_at + HOLD_BYTES + PAUSE_ORDER_BYTES;
  memset(text + hold_at, ' ', HOLD_BYTES + PAUSE_ORDER_BYTES);
  text[hold_at + HOLD_BYTES - 1] = text[bytes - 1] = '\n';
  if (write_all(fd, text, bytes) == bytes) return fd;

  int cause = errno;
  unlink(request->claim_path);
  close(fd);
  errno = cause;
  return -1;
}

// The child calls this itself, so that it is on record before the command can do anything.
void claim_record_child(int claim_fd) {
  struct process child;
  if (!read_process(getpid(), &child)) return;
  char text[RESULT_AT - CHILD_AT];
  int bytes = snprintf(text, sizeof text, "{\"pid\":%d,\"start\":\"%lld\"}", (int)child.pid,
                       child.start_ticks);
  // Only the clean-up after a dead keeper needs this line, so the command starts regardless.
  if (pwrite(claim_fd, text, (size_t)bytes, CHILD_AT) < 0) return;
}

pid_t claim_read_child(int claim_fd) {
  char text[RESULT_AT - CHILD_AT] = {0};
  if (pread(claim_fd, text, sizeof text - 1, CHILD_AT) < 0) return NONE;
  return (pid_t)number_after(text, "{\"pid\":");
}

bool claim_write_order(int claim_fd, int64_t grace_ms) {
  char text[CHILD_AT - ORDER_AT];
  int bytes = snprintf(text, sizeof text, "{\"graceMs\":%-16lld}", (long long)grace_ms);
  return pwrite(claim_fd, text, (size_t)bytes, ORDER_AT) == bytes;
}

int64_t claim_read_order(int claim_fd) {
  char text[CHILD_AT - ORDER_AT] = {0};
  long long grace_ms;
  if (pread(claim_fd, text, sizeof text - 1, ORDER_AT) < 0) return NONE;
  if (sscanf(text, "{\"graceMs\":%15lld", &grace_ms) != 1 || grace_ms < 0) return NONE;
  return grace_ms;
}

bool claim_read_pause_order(int claim_fd, struct pause_order *order) {
  char text[PAUSE_ORDER_BYTES] = {0};
  int at = 0;
  if (pread(claim_fd, text, sizeof text - 1, hold_at + HOLD_BYTES) < 0) return false;
  sscanf(text, "{\"number\":%15lld,\"leaseMs\":%15lld,\"pids\":%n", &order->number,
         &order->lease_ms, &at);
  if (at == 0) return false;
  order->pid_count = 0;
  for (int pid, bytes; order->pid_count < MOST_NAMED_PIDS; at += bytes) {
    if (sscanf(text + at, "%*1[[,]%9d%n", &pid, &bytes) != 1) break;
    order->pids[order->pid_count++] = pid;
  }
  return true;
}

void claim_record_hold(int claim_fd, int64_t number, const char *state, int64_t paused_ms,
                       bool counting) {
  struct line line = {.length = 0};
  add(&line, "{");
  add_number(&line, "number", number);
  add_number(&line, "pausedMs", paused_ms);
  add_number(&line, "countingSince", counting ? unix_ms() : NONE);
  add(&line, "\"state\":\"%s\"}%*s", state, HOLD_BYTES, "");
  // The result has the paused time too, so a failure here costs only the figures until then.
  if (pwrite(claim_fd, line.text, HOLD_BYTES - 1, hold_at) < 0) return;
}

static void format_result(struct line *line, const struct result *result) {
  add(line, "{\"event\":\"ended\",");
  add_number(line, "exitCode", result->exit_code);
  add_number(line, "signal", result->signal);
  add_word(line, "stoppedBy", result->stopped_by);
  add_word(line, "failedStep", result->failed_step);
  add_number(line, "errno", result->failed_step ? result->failed_errno : NONE);
  add_number(line, "startedAt", result->started_at_ms);
  add_number(line, "endedAt", result->ended_at_ms);
  add_number(line, "cpuUs", result->cpu_us);
  add_number(line, "keeperCpuUs", result->keeper_cpu_us);
  add_number(line, "maxRssBytes", result->max_rss_bytes);
  add_number(line, "pageFaults", result->page_faults);
  add_number(line, "oomKills", result->oom_kills);
  add_number(line, "oomLimitBytes", result->oom_limit_bytes);
  add_number(line, "stdoutBytes", result->stdout_bytes);
  add_number(line, "stderrBytes", result->stderr_bytes);
  if (result->suspended_ms > 0) add_number(line, "suspendedMs", result->suspended_ms);
  if (result->paused_ms > 0) add_number(line, "pausedMs", result->paused_ms);
  if (result->left_running) add(line, "\"leftRunning\":true,");
  if (result->surroundings_unmet) add(line, "\"surroundingsUnmet\":true,");
  add(line, "\"outputLost\":%s}\n", result->output_lost ? "true" : "false");
}

static bool record_result(int claim_fd, const struct line *line) {
  size_t bytes_before_newline = line->length - 1;
  return pwrite(claim_fd, line->text, bytes_before_newline, RESULT_AT) ==
         (ssize_t)bytes_before_newline;
}

bool claim_is_in_place(const struct request *request, int claim_fd) {
  struct stat named, held;
  if (stat(request->claim_path, &named) != 0) return errno != ENOENT;
  return fstat(claim_fd, &held) != 0 || named.st_ino == held.st_ino;
}

static bool is_forgotten(int claim_fd) {
  struct stat file;
  return fstat(claim_fd, &file) != 0 || file.st_nlink == 0;
}

void claim_finish(int claim_fd, const struct result *result) {
  struct line line = {.length = 0};
  format_result(&line, result);
  bool recorded = record_result(claim_fd, &line);
  if (!recorded) streak_break();
  streak_reply(line.text);
  // A full copy-on-write filesystem refuses even an overwrite.
  while (!recorded && !is_forgotten(claim_fd)) {
    sleep_ms(RETRY_MS);
    recorded = record_result(claim_fd, &line);
  }
}
