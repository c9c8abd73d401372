// Thin wrappers around the C library and /proc.
#include "keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Of /proc/PID/stat.
enum { LAST_FIELD = 24, TICK_MS = 10, FORKED_WITHOUT_EXEC = 0x40 };

_Noreturn void die(const char *message) {
  fprintf(stderr, "snug-keeper: %s\n", message);
  exit(125);
}

void *resize(void *memory, size_t bytes) {
  void *resized = realloc(memory, bytes);
  if (!resized) die("out of memory");
  return resized;
}

void strings_add(struct strings *list, const char *text) {
  if (list->count + 2 > list->capacity) {
    list->capacity = list->capacity * 2 + 16;
    list->items = resize(list->items, list->capacity * sizeof *list->items);
  }
  size_t bytes = strlen(text) + 1;
  list->items[list->count++] = memcpy(resize(NULL, bytes), text, bytes);
  list->items[list->count] = NULL;
}

void strings_clear(struct strings *list) {
  while (list->count > 0) {
    free(list->items[--list->count]);
    list->items[list->count] = NULL;
  }
}

bool strings_have(const struct strings *list, const char *text) {
  for (size_t index = 0; index < list->count; index++) {
    if (strcmp(list->items[index], text) == 0) return true;
  }
  return false;
}

int64_t number_after(const char *text, const char *key) {
  const char *found = strstr(text, key);
  if (!found) return NONE;
  char *end;
  long long number = strtoll(found + strlen(key), &end, 10);
  return end == found + strlen(key) ? NONE : number;
}

static int64_t clock_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t steady_ms(void) {
  return clock_ms(CLOCK_MONOTONIC);
}

int64_t unix_ms(void) {
  return clock_ms(CLOCK_REALTIME);
}

void sleep_ms(int ms) {
  struct timespec span = {ms / 1000, ms % 1000 * 1000000L};
  nanosleep(&span, NULL);
}

size_t write_all(int fd, const void *data, size_t bytes) {
  size_t done = 0;
  while (done < bytes) {
    ssize_t written = write(fd, (const char *)data + done, bytes - done);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) break;
    done += (size_t)written;
  }
  return done;
}

bool read_text(int folder_fd, const char *name, char *text, size_t capacity) {
  int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  ssize_t bytes = read(fd, text, capacity - 1);
  close(fd);
  if (bytes < 0) return false;
  text[bytes] = '\0';
  return true;
}

bool write_text(int folder_fd, const char *name, const char *text) {
  int fd = openat(folder_fd, name, O_WRONLY | O_CLOEXEC);
  if (fd < 0) return false;
  bool written = write(fd, text, strlen(text)) >= 0;
  int cause = errno;
  close(fd);
  errno = cause;
  return written;
}

bool make_folders_above(const char *path) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", path);
  for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    bool full = mkdir(folder, 0700) != 0 && (errno == ENOSPC || errno == EDQUOT);
    *slash = '/';
    if (full) return false;
  }
  return true;
}

int create_file(const char *path, int flags) {
  // Pruning may remove an empty folder between its making and its use.
  for (int tries_left = 3;; tries_left--) {
    int fd = openat(AT_FDCWD, path, flags | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != ENOENT || tries_left == 0) return fd;
    if (!make_folders_above(path)) return -1;
  }
}

bool read_process(pid_t pid, struct process *process) {
  char path[32], stat[1024];
  snprintf(path, sizeof path, "/proc/%d/stat", (int)pid);
  if (!read_text(AT_FDCWD, path, stat, sizeof stat)) return false;
  // The program's name comes before these fields, and may itself hold spaces and brackets.
  const char *name = strchr(stat, '('), *fields = strrchr(stat, ')');
  if (!name || !fields) return false;
  snprintf(process->name, sizeof process->name, "%.*s", (int)(fields - name - 1), name + 1);
  if (!fields[1] || !fields[2]) return false;
  // They are numbered as in proc(5).
  int64_t field[LAST_FIELD + 1];
  char *next = (char *)fields + 3;
  for (int number = 4; number <= LAST_FIELD; number++) field[number] = strtoll(next, &next, 10);
  process->pid = pid;
  process->state = fields[2];
  process->parent = (pid_t)field[4];
  process->group = (pid_t)field[5];
  process->is_forked_only = field[9] & FORKED_WITHOUT_EXEC;
  process->page_faults = field[10] + field[12];
  process->reaped_page_faults = field[11] + field[13];
  process->own_cpu_ms = (field[14] + field[15]) * TICK_MS;
  process->reaped_cpu_ms = (field[16] + field[17]) * TICK_MS;
  process->start_ticks = field[22];
  process->virtual_bytes = field[23];
  process->resident_bytes = field[24] * getpagesize();
  return true;
}

void close_if_open(int *fd) {
  if (*fd >= 0) close(*fd);
  *fd = -1;
}
